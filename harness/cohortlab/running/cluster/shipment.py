"""What a worker is sent: the lab's files that a plan needs, and never its .env or its results."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cohortlab.environments.builder import Builder
from cohortlab.environments.contexts import carried_files
from cohortlab.environments.recipes import files_beside
from cohortlab.errors import LabError
from cohortlab.files import File, Tree, read_tree, under
from cohortlab.lab.folder import LabFolder
from cohortlab.options import RunOptions
from cohortlab.results.records import Identity
from cohortlab.running.identity import PreparedCell
from cohortlab.running.plan import Plan, Variant


@dataclass(frozen=True)
class Shipment:
    files: Tree
    root: str  # the lab's folder among the files, which may hold some from beside it
    options: RunOptions
    locks: dict[str, Tree]  # as the coordinator resolved them, so that a cohort which floats is one cohort
    identities: dict[str, Identity]  # by cell; a worker's own must be the same
    variants: dict[str, Variant]


def pack_lab(lab: LabFolder, plan: Plan, builder: Builder, ready: Sequence[PreparedCell]) -> Shipment:
    folders, singles = {plan.cohort.folder, lab.root / "evals"}, {*lab.root.glob("*.py"), *_named_files(lab, plan)}
    top = Path(os.path.commonpath([lab.root, *map(os.path.normpath, (*folders, *singles))]))

    def name(path: Path) -> str:
        return Path(os.path.relpath(path, top)).as_posix()

    files = {name(path): File(path.read_bytes()) for path in singles if path.is_file()}
    for folder in folders:
        files |= under(name(folder), read_tree(folder, skip={".git", ".env"}))
    for suite in plan.suites:
        for step in suite.steps:
            files |= {name(step.parent / path): file for path, file in files_beside(suite, step).items()}
        files |= {os.path.normpath(path): file for path, file in under(name(lab.root), carried_files(suite)).items()}
    locks = {lock.path: tree for lock, tree in builder.resolved.items()}
    identities = {prepared.cell.key: prepared.identity for prepared in ready}
    variants = {cell.context: cell.variant for cell in plan.cells if cell.variant}
    return Shipment(files, name(lab.root), plan.options, locks, identities, variants)


def _named_files(lab: LabFolder, plan: Plan) -> Iterator[Path]:
    """Those that a suite.toml names, which may lie outside evals/. Choosing evals can read any suite's."""
    yield from (cell.suite.folder / cell.parts.instructions for cell in plan.cells if cell.parts.instructions)
    for suite in lab.suites.values():
        with contextlib.suppress(LabError):  # a broken suite that this run does not read
            yield from suite.steps
