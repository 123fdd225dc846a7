"""Loading an eval's grader.py."""

import importlib
import sys
import traceback
import types
import uuid
from dataclasses import dataclass

from cohortlab.errors import LabError
from cohortlab.files import digest, read_tree
from cohortlab.grading.checks import Check
from cohortlab.lab.evals import ANSWER_FOLDERS, PROMPT_FILES, Eval
from cohortlab.lab.suites import Suite


@dataclass(frozen=True, eq=False)
class Grader:
    checks: dict[str, Check]
    hash: str  # of all that decides a grade, apart from the work and the image


def load_grader(suite: Suite, found: Eval) -> Grader:
    """It loads in a package that spans the eval's folder and the suite's, so `from .shared import` works."""
    path = found.folder / "grader.py"
    if not path.is_file():
        raise LabError(f"{found.folder}: has no grader.py. Add one; docs/evals.md shows how.")
    package = types.ModuleType(f"cohortlab_eval_{uuid.uuid4().hex}")
    package.__path__ = [str(found.folder), str(suite.folder)]
    sys.modules[package.__name__] = package
    # Cached bytecode goes by size and second, so it could outlive an edit that the grader's hash sees.
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        module = importlib.import_module(f"{package.__name__}.grader")
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if str(suite.folder) in frame.filename]
        where = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else path
        raise LabError(f"{where}: does not load: {type(error).__name__}: {error}") from None
    finally:
        sys.dont_write_bytecode = wrote_bytecode
    if sys.flags.optimize:
        raise LabError("Python is running with -O or PYTHONOPTIMIZE, which turns off graders' asserts. Unset it.")
    checks = {name: value for name, value in vars(module).items() if isinstance(value, Check)}
    if not any(check.required for check in checks.values()):
        raise LabError(f"{path}: has no required check, so nothing could fail it. Assign one to a variable.")
    own = read_tree(found.folder, skip={*PROMPT_FILES, *ANSWER_FOLDERS, "local", "README.md"})
    settings = suite.config.model_dump(include={"env", "invented", "idioms"})
    return Grader(checks, digest(own, suite.shared_files, settings))
