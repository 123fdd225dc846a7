"""What a pull request needs to run, and which run to hold it against."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cohortlab.environments import git
from cohortlab.errors import LabError
from cohortlab.history.database import open_history, statement
from cohortlab.lab.evals import Eval
from cohortlab.lab.folder import LabFolder
from cohortlab.lab.packages import is_remote
from cohortlab.lab.root import results_folder
from cohortlab.lab.suites import Suite
from cohortlab.notices import say
from cohortlab.options import RunOptions
from cohortlab.reporting import Report
from cohortlab.running.plan import make_plan

UNDER_EVERY_EVAL = ("cohorts", "evals/presets.toml", "harness", "images")


@dataclass
class Affected(Report):
    evals: list[str]
    against: str | None  # the run to compare a run of those evals with

    def __str__(self) -> str:
        return "\n".join(self.evals)


def affected(lab: LabFolder, since: str) -> Affected:
    try:
        changed = git.changed_since(lab.root, since)  # in the whole repository, of which the lab may be one folder
    except LabError as error:
        raise LabError(f"git cannot compare the lab with '{since}': {str(error).splitlines()[0]}") from None
    evals = sorted({eval_.key for path in changed for eval_ in _reached(lab, path)})
    return Affected(evals, _against(lab, evals) if evals else None)


def _against(lab: LabFolder, evals: Sequence[str]) -> str | None:
    """The newest pinned run that graded the most of the cells that these evals would run in."""
    try:
        planned = make_plan(lab, RunOptions(eval=evals)).cells
    except LabError as error:  # as on a fork, which has no secrets and runs nothing
        say(f"No run is named to compare with, since these evals cannot run here: {error}")
        return None
    cells = {(cell.suite.name, cell.eval.id, cell.name, cell.context) for cell in planned}
    unpinned = {None, *(name for name, cohort in lab.cohorts.items() if cohort.floats)}
    with open_history(lab.root) as history:
        principal = history.rows(statement("principal"))
        runs = [run["run"] for run in principal if not run["scripted"] and run["cohort"] not in unpinned]
        query = "SELECT DISTINCT run, suite, eval, experiment, context FROM trials AS t WHERE is_graded(t)"
        shared = Counter(run for run, *cell in history.connection.sql(query).fetchall() if tuple(cell) in cells)
    return max((run for run in runs if shared[run]), key=shared.__getitem__, default=None)


def _reached(lab: LabFolder, path: Path) -> Iterator[Eval]:
    for suite in lab.suites.values():
        if path.is_relative_to(suite.folder):
            own = [eval_ for eval_ in suite.evals if path.is_relative_to(eval_.folder)]
            yield from own or [eval_ for eval_ in suite.evals if path.is_relative_to(eval_.folders[-1])] or suite.evals
        for source in _sources(suite):
            if path.is_relative_to(source) and not _is_of_the_lab(lab, source, path):
                yield from suite.evals
    if any(path.is_relative_to(lab.root / name) for name in UNDER_EVERY_EVAL):
        yield from _matrix(lab)


@functools.lru_cache(maxsize=64)
def _sources(suite: Suite) -> list[Path]:
    """The files and folders that suite.toml names, such as the SDK's own, which may lie outside the suite."""
    config = suite.config
    given = [
        each.path for each in (*config.skills.values(), *config.plugins.values()) if not (each.git or each.package)
    ]
    given += [each.instructions for each in config.contexts.values() if each.instructions]
    packages = [each.path for each in suite.origins if not (each.source.index or is_remote(each.source.git or ""))]
    files = [*suite.steps, *(suite.folder / path for path in given)]
    return [*packages, *(file.resolve() for file in files)]


def _is_of_the_lab(lab: LabFolder, source: Path, path: Path) -> bool:
    """An SDK's folder may hold the lab, whose evals and results are no part of the SDK."""
    own = (lab.root / "evals", results_folder(lab.root))
    return lab.root.is_relative_to(source) and any(map(path.is_relative_to, own))


@functools.lru_cache(maxsize=64)
def _matrix(lab: LabFolder) -> list[Eval]:
    return [cell.eval for cell in make_plan(lab, RunOptions()).cells]
