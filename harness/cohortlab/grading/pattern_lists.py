"""Graders that are lists of patterns: POSITIVE_PATTERNS, NEGATIVE_PATTERNS and EXECUTE_CODE."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from cohortlab.errors import LabError
from cohortlab.grading.checks import Check, StaticCheck, functional, matches
from cohortlab.grading.verdicts import require_a_pass
from cohortlab.grading.work import Work

VARIABLES = ("POSITIVE_PATTERNS", "NEGATIVE_PATTERNS", "EXECUTE_CODE")
ENTRY_POINTS = ("main.py", "app.py")
TEST_FILE = re.compile(r"(^|/)(tests?/|test_[^/]*$|[^/]*_test\.py$|conftest\.py$)")
IMPORT = re.compile(r"^[ \t]*(?:import|from)\s(.*)", re.MULTILINE)

Source = tuple[Path, Mapping[str, Any]]  # a grader.py and its module-level values


def pattern_checks(*sources: Source, beside: Mapping[str, Check]) -> dict[str, Check]:
    """Each variable comes from the first source that has it. A check is named after its pattern's description.

    `beside` holds the grader's other checks, which follow these and keep their names.
    """

    def lookup(name: str, default: object) -> tuple[Path, Any]:
        return next(((path, values[name]) for path, values in sources if name in values), (sources[0][0], default))

    positive, negative = (list(_patterns(name, *lookup(name, ()))) for name in VARIABLES[:2])
    named: list[tuple[str, Check]] = [*positive, *((f"not: {name}", ~check) for name, check in negative)]
    if negative and not positive:  # or doing nothing would pass
        named.append(
            ("writes a file", StaticCheck(test=lambda seen: bool(seen.named("*")), looks_for="a written file"))
        )
    path, execute = lookup("EXECUTE_CODE", False)
    if not isinstance(execute, bool):
        raise LabError(f"{path}: EXECUTE_CODE must be True or False.")
    if execute:
        named.append(("code runs", _runs_cleanly(lookup("run_script", _run_with_python)[1])))
    checks: dict[str, Check] = {}
    for number, (name, check) in enumerate(named, 1):
        checks[f"{name} ({number})" if name in checks or name in beside else name] = check
    return {**checks, **beside}


def _patterns(variable: str, path: Path, pairs: Any) -> Iterator[tuple[str, StaticCheck]]:
    if not isinstance(pairs, list | tuple):
        raise LabError(f"{path}: {variable} must be a list of (pattern, description) pairs.")
    for pair in pairs:
        match pair:
            case (str() | re.Pattern() as pattern, str(description)):
                try:
                    yield description, matches(pattern, case=True)
                except (re.error, ValueError) as error:
                    raise LabError(f"{path}: {variable}: the pattern of '{description}' is unusable: {error}") from None
            case _:
                raise LabError(f"{path}: {variable}: {pair!r} is not a (pattern, description) pair.")


def _run_with_python(work: Work, script: str) -> None:
    work.run(f"python {shlex.quote(f'./{script}')}", timeout=300).check()


def _runs_cleanly(run_script: Callable[[Work, str], object]) -> Check:
    def run(work: Work) -> None:
        scripts = _scripts(work)
        assert scripts, "the agent wrote no Python script"
        for script in scripts:
            require_a_pass(run_script, work, script)

    return functional(run)


def _scripts(work: Work) -> list[str]:
    """The usual entry point if the agent wrote one. Else each file that no other imports, in the order written."""
    code = {path: text for path, text in work.added.items() if path.endswith(".py") and not TEST_FILE.search(path)}
    if entry := next((name for name in ENTRY_POINTS if name in code), None):
        return [entry]
    imports = {path: set(re.findall(r"\w+", " ".join(IMPORT.findall(text)))) for path, text in code.items()}
    importers = Counter(name for names in imports.values() for name in names)

    def is_imported(path: str) -> bool:
        name = PurePosixPath(path).stem
        return name == "__init__" or importers[name] > (name in imports[path])

    scripts = [path for path in code if not is_imported(path)]
    return work.run(f"ls -tr -- {shlex.join(scripts)}").check().stdout.splitlines() if scripts else []
