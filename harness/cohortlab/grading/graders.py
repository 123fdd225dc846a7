"""Loading an eval's grader.py."""

import importlib
import sys
import traceback
import types
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cohortlab.errors import LabError, did_you_mean
from cohortlab.files import digest, read_tree
from cohortlab.grading.checks import C, Check, JudgedCheck
from cohortlab.grading.pattern_lists import VARIABLES, pattern_checks
from cohortlab.lab.evals import ANSWER_FOLDERS, PROMPT_FILES, Eval
from cohortlab.lab.suites import Suite


@dataclass(frozen=True, eq=False)
class Grader:
    suite: Suite
    eval: Eval
    checks: dict[str, Check]
    hash: str  # of all that decides a grade, apart from the work, the image and the judge's model
    helpers: dict[str, object]  # every module-level value of the grader, by name

    def of_kind(self, kind: type[C]) -> dict[str, C]:
        return {name: check for name, check in self.checks.items() if isinstance(check, kind)}

    @property
    def needs_judge(self) -> bool:
        return any(check.required for check in self.of_kind(JudgedCheck).values())


def load_grader(suite: Suite, found: Eval) -> Grader:
    path, defaults = found.find("grader.py"), suite.folder / "grader.py"
    values = _module_values(suite, path, found.folders) if path.is_file() else {}
    checks = {name: value for name, value in values.items() if isinstance(value, Check)}
    # Beside a PROMPT.md, a missing grader is an oversight, which the defaults would hide.
    says_nothing = found.find("TASK.txt").is_file() and all(name.startswith("__") for name in values)
    if says_nothing or any(name in values for name in VARIABLES):
        fallback = _module_values(suite, defaults, ()) if defaults.is_file() else {}
        checks = pattern_checks((path, values), (defaults, fallback)) | checks
    if not (checks or path.is_file()):
        raise LabError(f"{found.folder}: has no grader.py. Add one; docs/evals.md shows how.")
    if sys.flags.optimize:
        raise LabError("Python is running with -O or PYTHONOPTIMIZE, which turns off graders' asserts. Unset it.")
    if not any(check.required for check in checks.values()):
        raise LabError(f"{path}: has no required check, so nothing could fail it. Assign one to a variable.")
    rubrics = suite.config.judge.rubrics
    for name, check in checks.items():
        if isinstance(check, JudgedCheck) and check.rubric and check.rubric not in rubrics:
            raise LabError(
                f"{path}: {name}: the suite has no rubric '{check.rubric}'. {did_you_mean(check.rubric, rubrics)}"
            )
    apart = {*PROMPT_FILES, *ANSWER_FOLDERS, "local", "variants", "README.md"}
    own = [read_tree(folder, skip=apart) for folder in found.folders]
    deciding: Any = {"env": True, "invented": True, "idioms": True, "app_models": True, "judge": {"rubrics", "quality"}}
    settings = suite.config.model_dump(include=deciding, exclude_defaults=True)
    return Grader(suite, found, checks, digest(own, suite.shared_files, settings), values)


def _module_values(suite: Suite, path: Path, folders: Sequence[Path]) -> dict[str, object]:
    """It loads in a package that spans the eval's folders and the suite's, so `from .shared import` works."""
    package = types.ModuleType(f"cohortlab_eval_{uuid.uuid4().hex}")
    package.__path__ = [*map(str, folders), str(suite.folder)]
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
    return dict(vars(module))
