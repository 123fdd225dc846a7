import asyncio
import json
from types import SimpleNamespace

import pytest

from cohortlab.files import as_tree, read_tree
from cohortlab.lab.folder import LabFolder
from cohortlab.studies.bisect.mixes import Change, Mixes
from registries import Registry


@pytest.mark.slow
def test_npm_mixes_keep_packages_where_they_were_and_hold_no_copy_that_its_parent_refuses(
    lab, provider, engine, monkeypatch
):
    """sdk asks for the codec of its own version. No image is built."""
    registry = Registry(lab, provider)
    for version in ("1.0.0", "1.1.0", "1.2.0"):
        registry.npm("codec", version)
        registry.npm("sdk", version, dependencies={"codec": version})
    lab.suite('packages.npm = ["sdk"]')
    monkeypatch.setenv("npm_config_registry", lab.env["npm_config_registry"])
    run = SimpleNamespace(root=lab.root, record=SimpleNamespace(cohort="2026w39"))
    mixes = Mixes(engine, LabFolder(lab.root).suite("demo"), run)
    interpreters = read_tree(lab.root / "cohorts/2026w39/locks/interpreters", skip={"inputs.json"})

    def locks(version, place):
        manifest, known = {"dependencies": {"sdk": version}}, registry.packuments["sdk"]["versions"][version]
        entries = {"": manifest, "node_modules/sdk": known, f"node_modules/{place}": {"version": version}}
        files = {"package.json": manifest, "package-lock.json": {"packages": entries}}
        return {"interpreters": interpreters, "npm": as_tree({name: json.dumps(each) for name, each in files.items()})}

    first, last = locks("1.0.0", "codec"), locks("1.2.0", "codec")
    mix = asyncio.run(mixes.locks(first, last, (), Change("npm", "sdk", "1.0.0", "1.1.0")))
    assert list(map(str, mixes.changes(first, mix))) == ["codec 1.0.0 -> 1.1.0", "sdk 1.0.0 -> 1.1.0"]
    first, last = (locks(version, "sdk/node_modules/codec") for version in ("1.0.0", "1.2.0"))
    refused = asyncio.run(mixes.locks(first, last, [Change("npm", "sdk > codec", "1.0.0", "1.2.0")]))
    assert refused.conflict and "invalid: codec@1.2.0" in refused.message
