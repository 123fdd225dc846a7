"""A lab's suites and cohorts, and choosing among them."""

import io
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cohortlab.errors import LabError, did_you_mean, require_known
from cohortlab.files import read_text
from cohortlab.lab.cohorts import Cohort
from cohortlab.lab.evals import PROMPT_FILES, Eval
from cohortlab.lab.suites import Suite

# From the most exact way to name an eval to the loosest. A selector is read in the first way that finds any.
NAMINGS: tuple[Callable[[str, Eval], bool], ...] = (
    lambda word, eval_: word in (eval_.id, eval_.key, *eval_.frontmatter.aliases),
    lambda word, eval_: f"/{word.strip('/')}/" in f"/{eval_.key}/" or word.lower() == (eval_.category or "").lower(),
    lambda word, eval_: word.lower() in f"{eval_.key}\n{eval_.category or ''}".lower(),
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
        stored = {}
        for binding in parse_stream(io.StringIO(read_text(file) if file.is_file() else "")):
            if binding.error or (binding.key and binding.value is None):
                text = binding.original.string
                line = binding.original.line + text[: -len(text.lstrip())].count("\n")
                raise LabError(f"{file}, line {line}: is not NAME=value. Check its quotes, or start it with #.")
            stored[binding.key] = binding.value
        return {name: value for name, value in stored.items() if name and value}

    @cached_property
    def variables(self) -> dict[str, str]:
        """The environment, over the lab's `.env`. An empty value counts as unset."""
        return self.stored_variables | {name: value for name, value in os.environ.items() if value}

    def suite(self, name: str) -> Suite:
        require_known([name], self.suites, "No suite")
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
        require_known([name], self.cohorts, "No cohort")
        cohort = self.cohorts[name]
        for suite in suites:
            if not cohort.covers(suite):
                raise LabError(f"{cohort.file}: suites: does not cover '{suite}'. Add it, and run `cohortlab lock`.")
        return cohort

    def suites_of(self, cohort: Cohort) -> list[Suite]:
        require_known(cohort.config.suites, self.suites, f"{cohort.file}: suites: there is no suite")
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
        selected = filter_evals(select_evals([eval_ for suite in chosen for eval_ in suite.evals], evals), filters)
        if not selected:
            raise LabError("There is no eval to run. An eval is a folder with a PROMPT.md, in a suite under evals/.")
        return self.cohort(cohort, list(dict.fromkeys(each.suite for each in selected))), selected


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
        if not any(eval_.has({key: [value]}) for eval_ in evals):
            known = [f"{name}={own}" for e in evals for name in (*e.tags, "category") for own in e.values_of(name)]
            hint = did_you_mean(each, known) if known else "None has a category or a declared frontmatter key."
            raise LabError(f"No eval has '{each}'. {hint}")
        wanted.setdefault(key, []).append(value)
    return [eval_ for eval_ in evals if eval_.has(wanted)]
