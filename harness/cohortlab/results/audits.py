"""The last audit of each eval, as audits/<suite>/<eval>.json holds it. It has no host path, so it can be committed."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from cohortlab.errors import naming_the_file
from cohortlab.files import write_atomically
from cohortlab.results.records import SCHEMA_VERSION, Record, Text

Verdict = Literal["caught", "passed", "left_to_the_judge", "no_grade"]


class LazyCase(Record):
    name: str
    verdict: Verdict
    detail: Text | None = None  # why it has no grade


class MutantCase(Record):
    id: str
    kind: str
    place: Text
    verdict: Verdict
    runs: bool  # no more commands and tool calls failed with it than with the right answer
    equivalent: Text | None = None  # the author's reason
    diff: Text | None = None  # of one that needs a look
    detail: Text | None = None


class Catch(NamedTuple):
    """How many of some mutants the grader caught. Those with no verdict of its own do not count."""

    caught: int
    of: int

    @classmethod
    def among(cls, mutants: Iterable[MutantCase]) -> Catch:
        caught = [each.verdict == "caught" for each in mutants if each.verdict in ("caught", "passed")]
        return cls(sum(caught), len(caught))


class AuditRecord(Record):
    schema_version: int = SCHEMA_VERSION
    eval: str  # with its suite
    cohort: str
    seed: int
    content_hash: str  # of all of the lab's files that the audit depends on
    grader_hash: str
    repeats: int  # gradings of the right answer
    problems: Sequence[Text] = ()  # each fails the audit
    notes: Sequence[Text] = ()
    lazy: Sequence[LazyCase] = ()
    possible_mutants: int = 0
    mutants: Sequence[MutantCase] = ()

    @property
    def catch(self) -> Catch:
        return Catch.among(each for each in self.mutants if not each.equivalent)

    def save(self, root: Path) -> None:
        with naming_the_file(file := _file_of(root, self.eval)):
            write_atomically(file, self.model_dump_json(indent=1, exclude_none=True) + "\n")

    @classmethod
    def load(cls, root: Path, eval_key: str) -> AuditRecord | None:
        """One that cannot be read, as after a bad merge, is as good as none: the next audit replaces it."""
        try:
            return cls.model_validate_json(_file_of(root, eval_key).read_bytes())
        except OSError, ValueError:
            return None


def _file_of(root: Path, eval_key: str) -> Path:
    return root / "audits" / f"{eval_key}.json"
