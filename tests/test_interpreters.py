"""No architecture quietly gets an older Python or Node than another, or than the locked packages need."""

import asyncio
import json

import pytest

from cohortlab.environments import interpreters
from cohortlab.environments.ecosystems import ecosystem
from cohortlab.environments.interpreters import Versions
from cohortlab.environments.layers import Conflict
from cohortlab.errors import LabError
from cohortlab.files import as_tree, read_tree
from cohortlab.lab.cohorts import Cohort
from cohortlab.notices import listening_with
from labs import REPO
from registries import Registry

X86, ARM = interpreters.NAMES
COHORT = Cohort(REPO / "cohorts/2026w39")
LOCK = "cohorts/2026w39/locks/interpreters/interpreters.json"


def part(node, python="3.12.14"):
    return {f"any/nodejs-{node}-h0_0.conda": "0", f"any/python-{python}-h0_0_cpython.conda": "1"}


def resolve(offered, here):
    """The lock's parts, and what was said."""

    async def solve(cutoff, specs):
        return offered

    with listening_with((said := []).append):
        return asyncio.run(interpreters.resolve(solve, COHORT, (), here)), "\n".join(said)


def shortfalls(packages, node="24.16.0", platform=X86):
    lock = {"packages": {f"node_modules/{name}": entry for name, entry in packages.items()}}
    files = as_tree({"package.json": "{}", "package-lock.json": json.dumps(lock)})
    return "\n".join(ecosystem("npm").shortfalls(files, COHORT, Versions(node, "3.12.14"), platform))


def test_a_lock_holds_both_architectures_where_they_have_the_same_versions():
    offered = {X86: part("24.16.0"), ARM: part("24.16.0")}
    assert resolve(offered, X86) == resolve(offered, ARM) == (offered, "")


@pytest.mark.parametrize(
    ("other", "offer"),
    [
        ({ARM: part("20.18.1")}, "Node 20.18.1"),
        ({ARM: part("24.16.0", "3.12.13")}, "Python 3.12.13"),
        ({ARM: part("24.17.0")}, "Node 24.17.0"),
        ({}, "lacks builds"),
    ],
)
def test_an_architecture_with_other_versions_is_left_out_and_named(other, offer):
    parts, said = resolve({X86: part("24.16.0"), **other}, X86)
    assert parts == {X86: part("24.16.0")}
    assert "arm64 is left out" in said and offer in said and "`cohortlab lock 2026w39` on an arm64" in said


def test_a_machine_whose_node_is_a_major_release_behind_is_refused():
    with pytest.raises(LabError, match=r'24\.16\.0 on x86_64 but only 20\.18\.1 on arm64.*node = "20\.18\.1"'):
        resolve({X86: part("24.16.0"), ARM: part("20.18.1")}, ARM)


def test_a_stored_part_with_older_versions_is_named_and_replaced_even_by_a_build_from_after_the_date():
    stored = {X86: part("24.16.0"), ARM: part("24.9.0", "3.12.13")}

    async def solve(cutoff, specs):
        if cutoff:
            raise Conflict("Cannot solve")
        python, node = (each.partition("==")[2] for each in specs)
        return {ARM: part(node, python), X86: {"other": "builds"}}

    assert "gives arm64 Python 3.12.13 and Node 24.9.0" in next(interpreters.shortfalls(stored, ARM, COHORT))
    assert not list(interpreters.shortfalls(stored, X86, COHORT))
    assert asyncio.run(interpreters.make_whole(solve, COHORT, stored, ARM)) == dict.fromkeys(stored, stored[X86])
    assert asyncio.run(interpreters.make_whole(solve, COHORT, stored, X86)) == {X86: stored[X86]}


@pytest.mark.parametrize(
    ("wanted", "too_old", "enough"),
    [
        (">=22.13", "22.9.0", "22.13.0"),
        (">= v22", "20.18.1", "24.16.0"),
        ("^20.19.0 || >=22.12.0", "22.5.0", "20.19.0"),
        ("^22.22.2 || ^24.15.0 || >=26.0.0", "20.18.1", "24.16.0"),
        ("^20.9.0", "20.8.0", "24.16.0"),
        ("<25 >=22", "20.18.1", "22.0.0"),
        ("22.x - 24.x", "20.18.1", "23.1.0"),
    ],
)
def test_a_node_that_is_older_than_a_package_needs_is_named(wanted, too_old, enough):
    packages = {
        "sdk": {"engines": {"node": wanted}},
        "any": {"engines": {"node": "*"}},
        "ancient": {"engines": ["node >= 99"]},
        "skipped": {"engines": {"node": ">=99"}, "optional": True},
    }
    assert f"than {too_old}: sdk needs {wanted}. Raise `node`" in shortfalls(packages, too_old)
    assert not shortfalls(packages, enough)


def test_a_native_build_that_the_registry_lacked_is_named_on_its_own_architecture():
    packages = {
        "cli": {"optionalDependencies": dict.fromkeys(["cli-linux-arm64", "cli-linux-x64", "cli-linux-x64-musl"], "1")},
        "cli-linux-x64": {"version": "1", "optional": True},
        "cli/node_modules/cli-linux-arm64": {"optional": True},
    }
    assert "lacks cli-linux-arm64, the arm64 build of cli" in shortfalls(packages, platform=ARM)
    assert not shortfalls(packages, platform=X86)


@pytest.mark.parametrize("file", sorted(REPO.glob("cohorts/*/locks/interpreters/interpreters.json")))
def test_a_shipped_cohort_has_one_node_which_suits_all_its_packages(file):
    cohort, parts = Cohort(file.parents[2]), json.loads(file.read_text())
    assert interpreters.is_whole(parts, X86)
    for lock in cohort.folder.rglob("package-lock.json"):
        assert not list(ecosystem("npm").shortfalls(read_tree(lock.parent), cohort, Versions.of(parts[X86]), X86))


def lock_for_the_other_architecture(lab, engine, old="", new=""):
    """Leave the lab as a machine of the other architecture would have, and return this one's platform."""
    here, file = interpreters.platform_of(engine.architecture), lab.root / LOCK
    shipped = json.dumps(json.loads(file.read_text())[X86]).replace(old, new)
    file.write_text(json.dumps({ARM if here == X86 else X86: json.loads(shipped)}))
    return here


@pytest.mark.slow
def test_a_lock_from_the_other_architecture_gives_the_same_environment_and_lock_adds_this_one(lab, engine):
    lab.eval()
    env_id = lab.command("true")["env_id"]
    here, before = lock_for_the_other_architecture(lab, engine), (lab.root / LOCK).read_text()
    said = lab.cli("run", "--run", "here", "--command", "true", "--reps", 1).stderr
    assert said.count(f"has no part for {interpreters.NAMES[here]}") == 1
    assert lab.results("here")["trials"][0]["env_id"] == env_id and (lab.root / LOCK).read_text() == before
    kept = json.loads((lab.root / "results/here/inputs/locks/interpreters/interpreters.json").read_text())
    assert "wrote 1 lock," in lab.cli("lock", "2026w39").stderr
    assert json.loads((lab.root / LOCK).read_text()) == kept == json.loads(before) | {here: kept[here]}


@pytest.mark.slow
def test_versions_that_this_architecture_cannot_have_are_refused_and_not_replaced(lab, engine):
    lab.eval()
    here = lock_for_the_other_architecture(lab, engine, "nodejs-24.16.0", "nodejs-24.999.0")
    said = lab.refuses("run", "--command", "true")
    assert f"Node 24.999.0, which conda-forge does not offer on {interpreters.NAMES[here]}" in said


@pytest.mark.slow
def test_lock_and_build_name_a_package_that_needs_a_newer_node(lab, provider):
    lab.eval()
    lab.suite('[packages]\nnpm = ["sdk"]')
    Registry(lab, provider).npm("sdk", "1.0.0", engines={"node": ">=99"})
    for command in (("lock", "2026w39"), ("build",)):
        assert lab.cli(*command).stderr.count("needs a newer Node than 24.16.0: sdk needs >=99") == 1


def test_a_damaged_lock_is_named():
    with pytest.raises(LabError, match=r"interpreters\.json of cohort 2026w39 is damaged"):
        interpreters.parts_in(as_tree({"interpreters.json": '{"linux-64": {}}'}), COHORT)
