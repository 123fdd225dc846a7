"""Two stored runs, side by side."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from cohortlab.analysis.changes import Changes, Match, changes_between
from cohortlab.analysis.factors import Attribution, Factor, attribution, differences, merged
from cohortlab.errors import LabError
from cohortlab.files import read_text
from cohortlab.history.database import fingerprint, open_history
from cohortlab.history.loading import read_run
from cohortlab.history.records import RunRecord
from cohortlab.lab.root import results_folder


@lru_cache(maxsize=4)  # a weekly report reads four runs, most of them more than once
def _record(file: Path, version: str) -> RunRecord:
    return read_run(file)


@dataclass(frozen=True, eq=False)
class StoredRun:
    root: Path
    name: str
    record: RunRecord

    @classmethod
    def named(cls, root: Path, name: str) -> "StoredRun":
        if not (file := results_folder(root) / name / "results.json").is_file():
            with open_history(root) as history:
                history.run(name)  # it says which runs there are
        return cls(root, name, _record(file, fingerprint(file)))

    @property
    def folder(self) -> Path:
        return results_folder(self.root) / self.name

    @property
    def kept_its_locks(self) -> bool:
        return (self.folder / "inputs" / "locks").is_dir()

    @property
    def locks(self) -> Path:
        """Those that it kept. A run that came through git has none, and its cohort's may be the same."""
        holder = self.folder / "inputs" if self.kept_its_locks else self.root / "cohorts" / str(self.record.cohort)
        return holder / "locks"

    def npm_packages(self, pattern: str) -> set[str]:
        names = set()
        for file in self.locks.glob(f"{pattern}/package-lock.json"):
            try:
                names |= {path.rpartition("node_modules/")[2] for path in json.loads(read_text(file))["packages"]}
            except (ValueError, KeyError, TypeError):
                raise LabError(f"{file}: is damaged. Restore or remove it.") from None
        return names


@dataclass(frozen=True)
class Comparison:
    before: StoredRun
    after: StoredRun
    changes: Changes

    @classmethod
    def of(cls, root: Path, before: str, after: str) -> "Comparison":
        runs = StoredRun.named(root, before), StoredRun.named(root, after)
        changes = changes_between(*(run.record.trials for run in runs))
        if not changes.matches:
            raise LabError(f"No cell has a graded trial in both {before} and {after}, so nothing can be compared.")
        return cls(*runs, changes)

    def only(self, matches: Sequence[Match]) -> "Comparison":
        return Comparison(self.before, self.after, Changes(matches, 0))

    @cached_property
    def _differences(self) -> dict[Match, list[Factor]]:
        of_agents, of_suites = (
            self.before.npm_packages(pattern) | self.after.npm_packages(pattern)
            for pattern in ("agents/*", "suites/*/npm")
        )
        return differences(self.before.record, self.after.record, self.changes.matches, of_agents - of_suites)

    @cached_property
    def factors(self) -> list[Factor]:
        return merged(factor for factors in self._differences.values() for factor in factors)

    @cached_property
    def attribution(self) -> Attribution:
        return attribution(self._differences, "import" not in (self.before.record.kind, self.after.record.kind))
