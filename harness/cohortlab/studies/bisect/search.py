"""Grading one run's passing work on the other's environment, and naming no more than that shows."""

import functools
from collections.abc import Sequence

from cohortlab.analysis.changes import Match
from cohortlab.analysis.factors import Factor, merged, version_changes, versions_in
from cohortlab.errors import InfraError, Reason
from cohortlab.policy import POLICY
from cohortlab.results.records import LOCKED_ECOSYSTEMS, SYSTEM_ECOSYSTEMS
from cohortlab.results.run_folder import RunFolder
from cohortlab.running.regrade import Replayer
from cohortlab.studies.bisect.findings import Culprit, Findings, Unnarrowed
from cohortlab.studies.bisect.mixes import INTERPRETERS, Mix, Mixes, Skipped
from cohortlab.studies.bisect.narrowing import Narrowing, Stuck
from cohortlab.studies.bisect.probe import Probe, Unsteady, changed_since, passing_work
from cohortlab.text import some


class Misled(Stuck):
    """The halving followed something that is not in the locks, so the differences that it kept mean nothing."""


class Search:
    """For the cells of one suite that ran on the same two environments, which are `before` and `after`."""

    def __init__(self, replayer: Replayer, mixes: Mixes, before: Mix, after: Mix, findings: Findings) -> None:
        self._replayer, self._mixes, self._findings = replayer, mixes, findings
        self._before, self._after = before, after
        self._found: list[tuple[Culprit, list[Mix], list[Mix]]] = []  # with the mixes that pass, and that fail

    async def examine(self, run: RunFolder, match: Match) -> None:
        try:
            await self._examine(run, match)
        except Unsteady:
            self._findings.unsteady.append(match.name)
        except InfraError as fault:
            if fault.reason == Reason.RUN_BUDGET:  # a replay has none
                self._findings.calls_models.append(match.name)
            elif POLICY[fault.reason].halts == "run":
                raise
            else:
                self._findings.ungraded.append(match.name)
                errors = [*self._findings.grading_errors, f"{fault.reason}: {fault}"]
                self._findings.grading_errors = list(dict.fromkeys(errors))

    async def _examine(self, run: RunFolder, match: Match) -> None:
        findings, saved, failing = self._findings, passing_work(run, match), []
        for work in saved:
            probe = Probe(self._replayer, work)
            if not await probe.passes(self._before, "its own environment"):
                failing.append(work)
            elif not await probe.passes(self._after, "the later environment"):
                return await self._explain(probe)
        for work in failing:
            factors = changed_since(self._replayer, run, work.trial, self._before.image)
            findings.changed_since = dict(merged([*map(Factor._make, findings.changed_since.items()), *factors]))
        if failing:
            findings.fails_on_its_own.append(match.name)
        if len(failing) < len(saved):
            findings.still_passes.append(match.name)
        if not saved:
            findings.not_saved.append(match.name)

    async def _explain(self, probe: Probe) -> None:
        test = functools.partial(probe.test, broken=self._after)
        for culprit, good, bad in self._found:
            sides = [*((mix, True) for mix in good), *((mix, False) for mix in bad)]
            if all([await test(mix, f"a mix for {culprit.change}") is expected for mix, expected in sides]):
                await probe.confirm(good, bad)
                culprit.breaks.append(probe.work.name)
                culprit.data_format |= probe.work.holds_data()
                return
        steps = [Narrowing(self._mixes, test, self._before, self._after)]
        try:
            await steps[0].run()
            while start := await self._harmless_alone(probe, steps):
                steps.append(Narrowing(self._mixes, test, start, steps[-1].bad))
                await steps[-1].run()
            await self._name(probe, steps)
        except Stuck as stuck:
            await probe.confirm([steps[-1].good], [steps[-1].bad])
            suspects = [] if isinstance(stuck, Misled) else [str(each) for step in steps for each in step.changes]
            self._leave_open(Unnarrowed(suspects, str(stuck), [probe.work.name], probe.error(self._after)))

    async def _harmless_alone(self, probe: Probe, steps: Sequence[Narrowing]) -> Mix | None:
        """The first environment with only the changes found so far, if the work passes there: then it takes more."""
        first, bad = self._before.locks, steps[-1].bad.locks
        found = {change.package for step in steps for change in step.changes}
        if found == {change.package for step in steps[:-1] for change in step.changes}:
            raise Stuck("The resolver does not keep the changes that were found apart from the rest")
        changes = self._mixes.changes(first, bad)
        if len(applied := [change for change in changes if change.package in found]) == len(changes):
            return None
        locks = await self._mixes.locks(first, bad, applied)
        if isinstance(locks, Skipped):
            if locks.conflict:  # they cannot be had without the others
                return None
            raise Stuck(f"A mix with these changes alone {locks}")
        if not 0 < len(self._mixes.changes(locks, bad)) < len(changes):
            return None
        mix = await self._mixes.install(locks)
        result = mix if isinstance(mix, Skipped) else await probe.test(mix, "that change alone", self._after)
        if isinstance(result, Skipped):
            raise Stuck(f"A mix with these changes alone {result}")
        return mix if result and isinstance(mix, Mix) else None

    async def _name(self, probe: Probe, steps: Sequence[Narrowing]) -> None:
        """Raises Stuck if anything beside the locks may be what parts the two sides."""
        changes = [change for step in steps for change in step.changes]
        for step in steps:
            if INTERPRETERS in step.changes and (libraries := _installed_changes(step.good, step.bad, ["deb"])):
                raise Stuck(f"Debian's packages, which no cohort pins, differ too: {some(libraries)}")
        good = [await self._as_of_now(probe, step.good, True) for step in steps]
        bad = [await self._as_of_now(probe, step.bad, False) for step in steps]
        await probe.confirm(good, bad)
        named = list(map(str, changes))
        ecosystems = (*LOCKED_ECOSYSTEMS, *SYSTEM_ECOSYSTEMS)
        installed = [each for sides in zip(good, bad, strict=True) for each in _installed_changes(*sides, ecosystems)]
        nested = {change.name.rpartition(" ")[2] for change in changes}
        culprit = Culprit(
            change=" and ".join(named),
            together="break" if len(steps) > 1 else "resolve" if len(changes) > 1 else None,
            breaks=[probe.work.name],
            error=probe.error(bad[-1]),
            untried=[version for step in steps for version in step.untried],
            alongside=[each for each in dict.fromkeys(installed) if each.partition(" ")[0] not in nested],
            data_format=probe.work.holds_data(),
        )
        self._found.append((culprit, good, bad))
        self._findings.culprits.append(culprit)

    async def _as_of_now(self, probe: Probe, mix: Mix, passed: bool) -> Mix:
        """The same side with the suite's own steps run now, as they were for the mixes that it is set against."""
        fresh = await self._mixes.afresh(mix)
        if isinstance(fresh, Skipped):
            raise Stuck(f"Built again, one side {fresh}")
        if await probe.passes(fresh, "a side that is built again") != passed:
            await probe.confirm(*(([mix], [fresh]) if passed else ([fresh], [mix])))
            moved = _installed_changes(mix, fresh, (*LOCKED_ECOSYSTEMS, *SYSTEM_ECOSYSTEMS))
            raise Misled(
                f"On the same locks, the work {'fails' if passed else 'passes'} once the suite's setup script or "
                f"Dockerfile is run again, so what that fetches has changed{f': {some(moved)}' * bool(moved)}"
            )
        return fresh

    def _leave_open(self, new: Unnarrowed) -> None:
        for known in self._findings.unnarrowed:
            if (known.suspects, known.reason) == (new.suspects, new.reason):
                return known.breaks.extend(new.breaks)
        self._findings.unnarrowed.append(new)


def _installed_changes(first: Mix, last: Mix, ecosystems: Sequence[str]) -> list[str]:
    return version_changes(*(versions_in(mix.image.environment, ecosystems) for mix in (first, last)))
