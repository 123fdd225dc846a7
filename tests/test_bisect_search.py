"""What the search concludes, in worlds where an environment is a set of versions and a grade is a function of them."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from cohortlab.environments.builder import Image
from cohortlab.errors import InfraError, Reason
from cohortlab.results.records import CheckResult, Environment, Grade, Package
from cohortlab.studies.bisect.findings import Findings
from cohortlab.studies.bisect.mixes import INTERPRETERS, Change, Mix, Skipped
from cohortlab.studies.bisect.search import Search

NAMES = ("core", "other", "sdk", "util")


class World:
    """Stands in for the resolver, the engine and the grader. Each package goes from release 1 to release 4."""

    def __init__(self, passes, needs=lambda versions: {}, fetched_now=1, names=NAMES):
        """`needs` gives the versions that others force. `fetched` is what the setup script got."""
        self.passes, self.needs, self.fetched_now = passes, needs, fetched_now
        self.ends = [self._mix(dict.fromkeys(names, version), 1) for version in (1, 4)]

    def _mix(self, locks, fetched):
        packages = [Package(ecosystem="python", name=name, version=str(v)) for name, v in locks.items()]
        packages.append(Package(ecosystem="python", name="fetched", version=str(fetched)))
        packages.append(Package(ecosystem="deb", name="libc6", version=str(locks.get("interpreters"))))
        return Mix(locks, Image(str(packages), Environment(env_id="", packages=packages)))

    def changes(self, first, last):
        differing = [name for name in first if first[name] != last[name]]
        return [
            INTERPRETERS if name == "interpreters" else Change("python", name, str(first[name]), str(last[name]))
            for name in differing
        ]

    def declared(self, first, last):
        return [change for change in self.changes(first, last) if change.name == "sdk"]

    async def locks(self, first, last, applied, release=None):
        locks = first | {name: last[name] for name in (c.kind if c == INTERPRETERS else c.name for c in applied)}
        if release:
            locks[release.name] = int(release.after)
            locks |= self.needs(locks)
        return locks if locks == locks | self.needs(locks) else Skipped("does not resolve", "no", conflict=True)

    async def unresolvable(self, first, last):
        return None

    async def releases(self, first, last, change):
        return list(map(str, range(int(change.before) + 1, int(change.after))))

    async def install(self, locks):
        return self._mix(locks, self.fetched_now)

    async def afresh(self, mix):
        return await self.install(mix.locks)

    async def grade(self, folder, trial, image):
        passed = self.passes(SimpleNamespace(**{p.name: int(p.version) for p in image.environment.packages[:-1]}))
        checks = passed if isinstance(passed, dict) else {"works": passed}
        results = [CheckResult(name=name, kind="functional", passed=value) for name, value in checks.items()]
        return Grade(outcome="pass" if all(checks.values()) else "fail", checks=results)


@pytest.fixture
def search(monkeypatch):
    work = SimpleNamespace(name="task", folder=None, trial=None, holds_data=bool)
    monkeypatch.setattr("cohortlab.studies.bisect.search.passing_work", lambda run, match: [work])

    def search(*args, **options):
        world, findings = World(*args, **options), Findings()
        asyncio.run(Search(world, world, *world.ends, findings).examine("run", SimpleNamespace(name="cell")))
        assert findings.complete == bool(findings.culprits)
        return findings

    return search


def named(findings):
    return [(each.change, each.together, each.untried) for each in findings.culprits]


def no_grade(reason=Reason.GRADER_ERROR):
    raise InfraError(reason, "NameError: name 'reslt' is not defined")


def test_releases_that_are_harmless_apart_are_named_as_breaking_together(search):
    found = search(lambda v: not (v.sdk >= 2 and v.util >= 3))
    assert named(found) == [("util 2 -> 3 and sdk 1 -> 2", "break", [])]


def test_a_release_is_not_blamed_for_a_dependency_that_breaks_the_work_by_itself(search):
    def needs(versions):
        """sdk 3 needs a new core, which sdk 2 can take and sdk 1 cannot."""
        return {1: {"core": 1}, 2: {}}.get(versions["sdk"], {"core": 4})

    assert named(search(lambda v: v.core < 3, needs)) == [("core 2 -> 3", None, [])]


def test_a_release_that_gets_no_grade_neither_passes_nor_fails(search):
    assert named(search(lambda v: no_grade() if v.sdk == 2 else v.sdk < 3)) == [("sdk 1 -> 3", None, ["2"])]


def test_a_release_that_breaks_something_else_is_not_the_cause(search):
    found = search(lambda v: {"imports": v.sdk != 2, "inserts": v.sdk < 4})
    assert named(found) == [("sdk 3 -> 4", None, [])]


@pytest.mark.parametrize("reason", [Reason.GRADER_ERROR, Reason.SERVICE_FAILED])
def test_packages_whose_mixes_get_no_grade_are_not_said_to_move_together(search, reason):
    found = search(lambda v: v.sdk == 1 if v.sdk == v.core else no_grade(reason))
    (left,) = found.unnarrowed
    assert not found.culprits and reason in left.reason and "reslt" in left.reason


def test_work_with_no_grade_on_the_later_environment_is_neither_broken_nor_cleared(search):
    found = search(lambda v: v.sdk == 1 or no_grade())
    assert found.ungraded and not (found.culprits or found.still_passes) and "reslt" in found.grading_errors[0]


def test_a_grade_that_is_left_to_chance_seldom_gets_a_cause(search):
    def by_chance(seed):
        """It has passed on one side and failed on the other."""
        coin, first = random.Random(seed), [False, True]
        return search(lambda versions: first.pop() if first else coin.random() < 0.5)

    found = list(map(by_chance, range(200)))
    assert all(each.unsteady or each.culprits for each in found)
    assert sum(bool(each.culprits) for each in found) <= 6


def test_what_a_setup_script_fetches_today_is_not_blamed_on_a_package(search):
    found = search(lambda v: v.fetched == 1 and v.util < 4, fetched_now=2)
    (left,) = found.unnarrowed
    assert not (found.culprits or left.suspects) and "what that fetches has changed: fetched 1 -> 2" in left.reason


def test_the_interpreters_are_not_blamed_while_system_libraries_differ_too(search):
    found = search(lambda v: v.interpreters == 1, names=["interpreters", "sdk"])
    assert not found.culprits and "libc6 1 -> 4" in found.unnarrowed[0].reason
