"""Grading one run's passing work on the other's environment, and halving down to the release that breaks it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cohortlab.analysis.changes import Match
from cohortlab.analysis.factors import version_changes, versions_in
from cohortlab.bisecting.halving import first_failing, narrow
from cohortlab.bisecting.mixes import Change, Mixes
from cohortlab.bisecting.saved import SavedWork, passing_work
from cohortlab.environments.builder import Image
from cohortlab.errors import InfraError, Reason
from cohortlab.history.comparison import StoredRun
from cohortlab.history.records import LOCKED_ECOSYSTEMS, Grade
from cohortlab.notices import say
from cohortlab.report.text import count, some
from cohortlab.running.replay import Replayer


@dataclass
class Culprit:
    change: str
    breaks: list[str]  # the saved work
    error: str
    untried: list[str]  # releases in between, which could not be installed
    alongside: list[str]  # what else differs between the last environment that passes and the first that fails
    data_format: bool  # the work holds state that the package may have written


@dataclass
class Findings:
    """Each cell that dropped ends up under one of the last six."""

    culprits: list[Culprit] = field(default_factory=list)
    explained: list[Match] = field(default_factory=list)
    still_passes: list[Match] = field(default_factory=list)
    fails_on_its_own: list[Match] = field(default_factory=list)
    unsteady: list[Match] = field(default_factory=list)
    not_saved: list[Match] = field(default_factory=list)
    calls_models: list[Match] = field(default_factory=list)


class Search:
    """For the cells of one suite that ran on the same two environments."""

    def __init__(self, replayer: Replayer, mixes: Mixes, findings: Findings) -> None:
        self._replayer, self._mixes, self._findings = replayer, mixes, findings
        self._grades: dict[tuple[SavedWork, str], Grade] = {}
        self._found: list[tuple[Culprit, Image, Image]] = []

    async def examine(self, run: StoredRun, matches: Sequence[Match]) -> None:
        ends = await self._mixes.build_ends(matches[0].before[0], matches[0].after[0])
        for match in matches:
            try:
                (await self._sort(passing_work(run, match), *ends)).append(match)
            except InfraError as fault:
                if fault.reason != Reason.RUN_BUDGET:  # a replay has none
                    raise
                self._findings.calls_models.append(match)

    async def _sort(self, saved: Sequence[SavedWork], before: Image, after: Image) -> list[Match]:
        """The list of the findings that a cell with this work belongs in."""
        findings, works_still = self._findings, False
        for work in saved:
            if not await self._passes(work, before, "its own environment"):
                continue
            if await self._passes(work, after, "the later environment"):
                works_still = True
            else:
                return findings.explained if await self._explain(work) else findings.unsteady
        return findings.still_passes if works_still else findings.fails_on_its_own if saved else findings.not_saved

    async def _explain(self, work: SavedWork) -> bool:
        for culprit, good, bad in self._found:
            if await self._passes(work, good, "the mix before it") and await self._fails(work, bad, culprit.change):
                culprit.breaks.append(work.name)
                culprit.data_format |= work.holds_data()
                return True
        named, untried, good, bad = await self._halve(work)
        # A grader that passes at random would lead the halving anywhere, so both sides must repeat.
        for image in (good, bad):
            self._grades.pop((work, image.id), None)
        if not (
            await self._passes(work, good, "the last good mix, again")
            and await self._fails(work, bad, "the first bad mix, again")
        ):
            return False
        installed = version_changes(*(versions_in(image.environment, LOCKED_ECOSYSTEMS) for image in (good, bad)))
        grade = self._grades[work, bad.id]
        failed = [f"{check.name}: {check.detail}" for check in grade.checks if check.required and check.passed is False]
        culprit = Culprit(
            change=" and ".join(named),
            breaks=[work.name],
            error=next(iter(failed), grade.detail or ""),
            untried=untried,
            alongside=[change for change in installed if change not in named],
            data_format=work.holds_data(),
        )
        self._found.append((culprit, good, bad))
        self._findings.culprits.append(culprit)
        return True

    async def _halve(self, work: SavedWork) -> tuple[list[str], list[str], Image, Image]:
        """The guilty changes, the releases that could not be tried, and the images on either side."""
        mixes = self._mixes

        async def with_changes(applied: frozenset[Change]) -> bool | None:
            label = f"{count(len(applied), 'change')} ({some(sorted(change.name for change in applied), 4)})"
            return await self._passes(work, await mixes.image(applied), label)

        say(f"Halving {count(len(mixes.changes), 'difference')}")
        harmless, suspects = await narrow(mixes.changes, with_changes, list(filter(mixes.is_declared, mixes.changes)))
        good, bad = await mixes.image(harmless), await mixes.image(harmless.union(suspects))
        assert good and bad
        for suspect in sorted(suspects, key=lambda change: not mixes.is_declared(change)):
            if suspect.before and suspect.after and suspect.before != suspect.after:
                # Of several that only resolve together, the one to follow is one that breaks the work when it leads.
                led = await mixes.image(harmless, suspect) if len(suspects) > 1 else bad
                if led and await self._fails(work, led, str(suspect)):
                    return await self._halve_releases(work, harmless, suspect, good, led)
        return list(map(str, suspects)), [], good, bad

    async def _halve_releases(
        self, work: SavedWork, harmless: frozenset[Change], guilty: Change, good: Image, bad: Image
    ) -> tuple[list[str], list[str], Image, Image]:
        releases = await self._mixes.releases(harmless, guilty)
        images = {releases[0]: good, releases[-1]: bad}

        async def with_release(version: str) -> bool | None:
            if image := await self._mixes.image(harmless, guilty._replace(after=version)):
                images[version] = image
            return await self._passes(work, image, f"{guilty.name} {version}")

        say(f"Halving {count(len(releases) - 1, 'release')} of {guilty.name}")
        last_good, *untried, first_bad = await first_failing(releases, with_release)
        return [str(guilty._replace(before=last_good, after=first_bad))], untried, images[last_good], images[first_bad]

    async def _fails(self, work: SavedWork, image: Image, label: str) -> bool:
        return await self._passes(work, image, label) is False

    async def _passes(self, work: SavedWork, image: Image | None, label: str) -> bool | None:
        """Only the checks that ran count: no judge is paid, and a judge's view does not depend on the packages."""
        if image is None:
            say(f"  {label}: does not resolve, so it is skipped")
            return None
        if is_new := (work, image.id) not in self._grades:
            self._grades[work, image.id] = await self._replayer.grade(work.folder, work.trial, image)
        grade = self._grades[work, image.id]
        passed = grade.outcome != "fail" and not any(check.required and check.passed is False for check in grade.checks)
        if is_new:
            say(f"  {work.name} {'passes' if passed else 'fails'} on {label}")
        return passed
