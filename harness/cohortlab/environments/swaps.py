"""`--with PACKAGE=SOURCE`: a cohort with some packages swapped, for one command."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence

from cohortlab.environments.builder import Builder
from cohortlab.environments.locks import Lock
from cohortlab.errors import LabError, did_you_mean
from cohortlab.lab.cohorts import Cohort
from cohortlab.lab.origins import Origin, name_in, read_source
from cohortlab.lab.suites import Suite


def with_swaps(cohort: Cohort, suites: Iterable[Suite], swaps: Sequence[str]) -> Cohort:
    """Each swap is as `lab.origins.read_swap` gives it."""
    if not swaps:
        return cohort
    locks = [(suite, lock) for suite in suites for lock in Builder(cohort).suite_locks(suite).values()]
    chosen: dict[str, dict[str, Origin | str]] = {}
    for swap in swaps:
        package, _, text = swap.partition("=")
        kind, _, name = package.rpartition(":")
        having = [
            (suite, lock)
            for suite, lock in locks
            if kind in ("", lock.kind) and (name_in(lock.kind, name) in _names(lock) or (kind and cohort.floats))
        ]
        if not having:
            hint = did_you_mean(name, [each for _, lock in locks for each in _names(lock)])
            raise LabError(f"--with {package}: no suite that is selected has this package. {hint}")
        if len({lock.kind for _, lock in having}) > 1:
            raise LabError(f"--with {name}: both Python and npm have it. Write python:{name} or npm:{name}.")
        source = read_source(text, f"--with {package}")
        for suite, lock in having:
            own = name_in(lock.kind, name)
            chosen.setdefault(lock.path, {})[own] = Origin(lock.kind, own, source, suite.folder) if source else text
    return dataclasses.replace(cohort, swaps=chosen)


def _names(lock: Lock) -> Iterator[str]:
    """The packages that the suite asks for, and those that its stored lock adds."""
    yield from (name_in(lock.kind, each) for each in lock.requirements)
    for file in lock.kept_in(lock.cohort.folder / "locks").values():
        for python, npm in re.findall(r'(?m)^([\w.-]+)==|node_modules/((?:@[^/"]+/)?[^/"]+)": \{', file.data.decode()):
            yield python or npm
