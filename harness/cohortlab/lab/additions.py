"""Adding a suite or an eval to a lab, from the stubs. Each eval comes with a right and a wrong answer."""

import json
import os
import re
import string
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.files import File, Tree, read_text, read_tree, under, write_atomically, write_tree
from cohortlab.lab.cohorts import Cohort
from cohortlab.lab.evals import GIVEN_FOLDERS
from cohortlab.lab.origins import is_remote, name_in
from cohortlab.lab.private import PackageSource
from cohortlab.lab.suites import Suite

STUBS = Path(__file__).parent / "stubs"
RUNTIMES = {"python": "python", "npm": "node"}
FIRST_EVAL = "version"


def write_suite(folder: Path, kind: str, requirement: str, source: PackageSource | None) -> None:
    package, skill = name_in(kind, requirement), re.sub(r"[^a-z0-9]+", "-", folder.name.lower())
    values = {"package": package, "kind": kind, "runtime": RUNTIMES[kind], "skill": skill}
    values |= {"requirement": _quoted(requirement), "source": _table(f"{kind}:{package}", source, folder)}
    files = {
        **_stubs("suite", values),
        **under(f"skills/{skill}", _stubs("skill", values)),
        **under(FIRST_EVAL, _stubs(f"{kind}/{FIRST_EVAL}", values)),
    }
    write_tree(folder, files)


def write_eval(suite: Suite, name: str) -> Path:
    if (folder := suite.folder / name).exists():
        raise LabError(f"{folder} exists already. Choose another id.")
    closed = [*(found.folders[-1] for found in suite.evals), *(suite.folder / each for each in GIVEN_FOLDERS)]
    if inside := next(filter(folder.is_relative_to, closed), None):
        raise LabError(f"{inside} is not searched for evals. Choose another id.")
    kind = "npm" if suite.config.runtime == "node" else "python"
    values = {"runtime": RUNTIMES[kind], "main": "main.mjs" if kind == "npm" else "main.py"}
    values["frontmatter"] = _required_frontmatter(suite)
    write_tree(folder, {**_stubs("task", values), **_stubs(f"{kind}/task", values)})
    return folder


def _required_frontmatter(suite: Suite) -> str:
    """Without it, the new eval would keep the whole suite from loading."""
    lines = [
        f"{name}: {_quoted(next(iter(key.values), 'change-me'))}\n"
        for name, key in suite.config.frontmatter.items()
        if key.required and key.default is None
    ]
    return f"---\n{''.join(lines)}---\n" if lines else ""


def cover(cohort: Cohort, suite: str) -> None:
    """Add a suite to the cohort's `suites` and to its matrix, where it has those."""
    text = read_text(cohort.file)
    if not cohort.covers(suite):
        names = json.dumps([*cohort.config.suites, suite])
        text = re.sub(r"""(?m)^(\s*suites\s*=\s*)(\[[^\]]*\]|".*?"|'.*?')""", lambda m: m[1] + names, text, count=1)
    if "[[matrix]]" in text and all(row.suite != suite for row in cohort.config.matrix):
        text = f'{text.rstrip()}\n\n[[matrix]]\nsuite = "{suite}"\ncontexts = ["cold", "skill"]\n'
    write_atomically(cohort.file, text)


def _stubs(name: str, values: dict[str, str]) -> Tree:
    return {
        path.removesuffix(".stub"): File(string.Template(file.data.decode()).substitute(values).encode())
        for path, file in read_tree(STUBS / name).items()
    }


def _table(key: str, source: PackageSource | None, folder: Path) -> str:
    """A path is made relative, so that it holds on other machines."""
    if not source:
        return ""
    fields = source.model_dump(exclude_unset=True)
    if not (source.index or is_remote(source.git or "")):
        local = "git" if source.git else "path"
        fields[local] = os.path.relpath(fields[local], folder)
    return f'\n[sources."{key}"]\n' + "".join(f"{name} = {_quoted(value)}\n" for name, value in fields.items())


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
