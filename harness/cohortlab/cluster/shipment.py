"""What a worker is sent: the lab's files that a plan needs, and never its .env or its results."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cohortlab.environments.builder import Builder
from cohortlab.environments.committed import committed_files
from cohortlab.files import File, Tree, read_tree, under
from cohortlab.history.records import Identity
from cohortlab.lab.lab import Lab
from cohortlab.running.identity import Setting
from cohortlab.running.plan import Plan
from cohortlab.running.selection import Selection


@dataclass(frozen=True)
class Shipment:
    files: Tree
    root: str  # the lab's folder among the files, which may hold skills from beside it
    selection: Selection
    locks: dict[str, Tree]  # as the coordinator resolved them, so that a cohort which floats is one cohort
    identities: dict[str, Identity]  # by cell; a worker's own must be the same
    debug: bool


def pack_lab(lab: Lab, plan: Plan, builder: Builder, settings: Sequence[Setting], debug: bool) -> Shipment:
    folders, singles = {plan.cohort.folder, lab.root / "evals"}, set(lab.root.glob("*.py"))
    for cell in plan.cells:
        suite, parts = cell.suite, cell.parts
        sources = [*map(suite.skills.__getitem__, parts.skills), *map(suite.plugins.__getitem__, parts.plugins)]
        folders |= {suite.folder / source.path for source in sources if not (source.git or source.package)}
        singles |= {suite.folder / parts.instructions} if parts.instructions else set()
    top = Path(os.path.commonpath([lab.root, *map(os.path.normpath, (*folders, *singles))]))

    def name(path: Path) -> str:
        return Path(os.path.relpath(path, top)).as_posix()

    files = {name(path): File(path.read_bytes()) for path in singles}
    for folder in folders:
        files |= under(name(folder), read_tree(folder, skip={".git", ".env"}))
    for suite in plan.suites:  # what `skill@REF` needs, since a worker has no repository
        files |= {os.path.normpath(path): file for path, file in under(name(lab.root), committed_files(suite)).items()}
    locks = {lock.path: tree for lock, tree in builder.resolved.items()}
    identities = {setting.cell.key: setting.identity for setting in settings}
    return Shipment(files, name(lab.root), plan.selection, locks, identities, debug)
