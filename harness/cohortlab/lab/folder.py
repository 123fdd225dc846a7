"""A lab's suites and cohorts, and choosing among them."""

import io
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cohortlab.errors import LabError, did_you_mean
from cohortlab.files import read_text
from cohortlab.lab.cohorts import Cohort
from cohortlab.lab.evals import PROMPT_FILES, Eval
from cohortlab.lab.suites import Suite

# From the most exact way to name an eval to the loosest. A selector is read in the first way that finds any.
NAMINGS: tuple[Callable[[str, Eval], bool], ...] = (
    lambda word, found: word in (found.id, found.key, *found.frontmatter.aliases),
    lambda word, found: f"/{word.strip('/')}/" in f"/{found.key}/" or word.lower() == (found.category or "").lower(),
    lambda word, found: word.lower() in f"{found.key}\n{found.category or ''}".lower(),
)


@dataclass(frozen=True, eq=False)
class LabFolder:
    """A lab's files, each read when it is first needed."""

    root: Path

    @cached_property
    def suites(self) -> dict[str, Suite]:
        suites = {}
        for folder in sorted((self.root / "evals").glob("[!._]*/")):
            if (folder / "suite.toml").is_file():
                suites[folder.name] = Suite(folder)
            elif any(any(folder.rglob(name)) for name in PROMPT_FILES):
                raise LabError(f"{folder}: holds evals but no suite.toml. Add one; an empty file will do.")
        return suites

    @cached_property
    def cohorts(self) -> dict[str, Cohort]:
        return {file.parent.name: Cohort(file.parent) for file in sorted(self.root.glob("cohorts/*/cohort.toml"))}

    @cached_property
    def stored_variables(self) -> dict[str, str]:
        """The lab's `.env`. A line that is skipped could leave a key without the address that it is meant for."""
        from dotenv.parser import parse_stream

        file = self.root / ".env"
        found = {}
        for binding in parse_stream(io.StringIO(read_text(file) if file.is_file() else "")):
            if binding.error or (binding.key and binding.value is None):
                text = binding.original.string
                line = binding.original.line + text[: -len(text.lstrip())].count("\n")
                raise LabError(f"{file}, line {line}: is not NAME=value. Check its quotes, or start it with #.")
            found[binding.key] = binding.value
        return {name: value for name, value in found.items() if name and value}

    @cached_property
    def variables(self) -> dict[str, str]:
        """The environment, over the lab's `.env`. An empty value counts as unset."""
        return self.stored_variables | {name: value for name, value in os.environ.items() if value}

    def suite(self, name: str) -> Suite:
        if name not in self.suites:
            raise LabError(f"No suite '{name}'. {did_you_mean(name, self.suites)}")
        return self.suites[name]

    def pinned_cohorts(self) -> list[Cohort]:
        """Newest first."""
        pinned = [cohort for cohort in self.cohorts.values() if not cohort.floats]
        return sorted(pinned, key=lambda cohort: (str(cohort.config.date), cohort.name), reverse=True)

    def cohort(self, name: str | None, suites: Sequence[str] = ()) -> Cohort:
        """The named cohort, or else the newest pinned one that covers these suites."""
        if name is None:
            for cohort in self.pinned_cohorts():
                if all(map(cohort.covers, suites)):
                    return cohort
            wanted = " and ".join(suites) or "this lab"
            raise LabError(
                f"No pinned cohort covers {wanted}. Make one with `cohortlab lock WEEK`, or name a --cohort."
            )
        if name not in self.cohorts:
            raise LabError(f"No cohort '{name}'. {did_you_mean(name, self.cohorts)}")
        cohort = self.cohorts[name]
        for suite in suites:
            if not cohort.covers(suite):
                raise LabError(f"{cohort.file}: suites: does not cover '{suite}'. Add it, and run `cohortlab lock`.")
        return cohort

    def suites_of(self, cohort: Cohort) -> list[Suite]:
        for name in set(cohort.config.suites) - self.suites.keys():
            raise LabError(f"{cohort.file}: suites: there is no suite '{name}'. {did_you_mean(name, self.suites)}")
        return [self.suites[name] for name in cohort.config.suites or self.suites]

    def select(
        self, cohort: str | None, suites: Sequence[str], evals: Sequence[str], filters: Sequence[str] = ()
    ) -> tuple[Cohort, list[Eval]]:
        """The cohort and the evals that a command's selectors mean. With none, all that the cohort covers."""
        named = [word.partition("/")[0] if "/" in word else "" for word in evals]
        if suites or (named and all(name in self.suites for name in named)):  # the other suites need not even load
            chosen = [self.suite(name) for name in dict.fromkeys(suites or sorted(named))]
        else:
            chosen = (
                list(self.suites.values()) if (evals or filters) and not cohort else self.suites_of(self.cohort(cohort))
            )
        found = filter_evals(select_evals([found for suite in chosen for found in suite.evals], evals), filters)
        if not found:
            raise LabError("There is no eval to run. An eval is a folder with a PROMPT.md, in a suite under evals/.")
        return self.cohort(cohort, list(dict.fromkeys(each.suite for each in found))), found


def select_evals(evals: Sequence[Eval], selectors: Sequence[str]) -> list[Eval]:
    chosen: set[Eval] = set()
    for word in selectors:
        matches = next(filter(None, ([each for each in evals if naming(word, each)] for naming in NAMINGS)), None)
        if not matches:
            names = [name for each in evals for name in (each.id, *each.frontmatter.aliases)]
            raise LabError(f"No eval matches '{word}'. {did_you_mean(word, names)}")
        chosen.update(matches)
    return [each for each in evals if each in chosen or not selectors]


def filter_evals(evals: Sequence[Eval], filters: Sequence[str]) -> list[Eval]:
    """Each filter is `key=value`. An eval needs one of the values given for each key."""
    wanted: dict[str, list[str]] = {}
    for each in filters:
        key, _, value = each.partition("=")
        if not any(found.has({key: [value]}) for found in evals):
            known = [
                f"{name}={own}"
                for found in evals
                for name in (*found.tags, "category")
                for own in found.values_of(name)
            ]
            hint = did_you_mean(each, known) if known else "None has a category or a declared frontmatter key."
            raise LabError(f"No eval has '{each}'. {hint}")
        wanted.setdefault(key, []).append(value)
    return [found for found in evals if found.has(wanted)]
