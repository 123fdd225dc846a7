"""Two stored runs, side by side."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from cohortlab.analysis.changes import Changes, Match, changes_between
from cohortlab.analysis.factors import Attribution, Factor, attribution, differences, merged
from cohortlab.analysis.intervals import Difference
from cohortlab.errors import LabError
from cohortlab.files import read_text
from cohortlab.history.database import open_history
from cohortlab.results.run_folder import RunFolder


def stored_run(root: Path, name: str) -> RunFolder:
    """One that exists. Otherwise the error says which runs there are."""
    if not (run := RunFolder(root, name)).exists:
        with open_history(root) as history:
            history.run(name)
    return run


@dataclass(frozen=True)
class Comparison:
    """Two runs, cell by cell: what moved, which recorded factors differ, and whether that names a cause."""

    before: RunFolder
    after: RunFolder
    changes: Changes

    @classmethod
    def of(cls, root: Path, before: str, after: str) -> Self:
        runs = stored_run(root, before), stored_run(root, after)
        changes = changes_between(*(run.record.trials for run in runs))
        if not changes.matches:
            raise LabError(f"No cell has a graded trial in both {before} and {after}, so nothing can be compared.")
        return cls(*runs, changes)

    def only(self, matches: Sequence[Match]) -> Comparison:
        return Comparison(self.before, self.after, Changes(matches, 0))

    @cached_property
    def _differences(self) -> dict[Match, list[Factor]]:
        of_agents, of_suites = (
            _npm_packages(self.before, pattern) | _npm_packages(self.after, pattern)
            for pattern in ("agents/*", "suites/*/npm")
        )
        return differences(self.before.record, self.after.record, self.changes.matches, of_agents - of_suites)

    @cached_property
    def factors(self) -> list[Factor]:
        return merged(factor for factors in self._differences.values() for factor in factors)

    @property
    def change(self) -> Difference:
        """In the pass rate, with its interval and its direction."""
        return self.changes.overall

    @property
    def cause(self) -> str | None:
        return self.factors[0].name if self.attribution == "cause" and self.changes.beyond_noise else None

    @cached_property
    def attribution(self) -> Attribution:
        return attribution(self._differences, "import" not in (self.before.record.kind, self.after.record.kind))


def _npm_packages(run: RunFolder, pattern: str) -> set[str]:
    """Agents' CLIs come from npm, so their packages can be told from a suite's only by the locks."""
    names = set()
    for file in run.locks.glob(f"{pattern}/package-lock.json"):
        try:
            names |= {path.rpartition("node_modules/")[2] for path in json.loads(read_text(file))["packages"]}
        except ValueError, KeyError, TypeError:
            raise LabError(f"{file}: is damaged. Restore or remove it.") from None
    return names
