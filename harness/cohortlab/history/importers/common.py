"""What the importers share."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from cohortlab.files import digest
from cohortlab.results.records import Environment, Outcome, Package, TrialRecord


class Foreign(BaseModel):
    """A row of another system's file. Keys that we have no use for are ignored."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, allow_inf_nan=False)


class Imported(NamedTuple):
    trial: TrialRecord
    stored: Outcome | None = None  # what the source's own flags said, if it has any
    environment: Environment | None = None
    former_id: str | None = None  # what an import of the same row may be stored under, with another context


class RowError(Exception):
    def __init__(self, row: Foreign, problem: str) -> None:
        super().__init__(problem)
        self.row = row


class Converted(NamedTuple):
    rows: Sequence[Imported]
    notes: Sequence[str] = ()
    baseline: str = "cold"


def known_environment(packages: Mapping[tuple[str, str], Any]) -> Environment | None:
    """From the versions that a file names, by ecosystem and name. They are seldom all that was installed."""
    known = sorted((*key, version) for key, version in packages.items() if isinstance(version, str))
    listed = [Package(ecosystem=ecosystem, name=name, version=version) for ecosystem, name, version in known]
    return Environment(env_id=digest("imported", known), packages=listed) if known else None


def excerpt(text: object) -> str | None:
    """Without paths on the machine that ran it, since results.json is committed."""
    return re.sub(r"/(Users|home|private|var|tmp)/\S*", "<path>", str(text))[:500] if text else None
