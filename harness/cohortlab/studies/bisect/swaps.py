"""Running the earlier setup again with one factor taken from the later run.

What a swap really changed is read from its results, not assumed.

Swaps are set against a control, which is the earlier setup run afresh. The earlier run itself will not do: its cells
were picked for having dropped, so they passed by luck more often than others, and the provider may have changed since.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from cohortlab.agents import load_agent
from cohortlab.analysis.changes import Match, changes_between
from cohortlab.analysis.factors import AGENT, MODEL, PACKAGES, SYSTEM
from cohortlab.analysis.intervals import Pair, Tally, difference
from cohortlab.analysis.lift import grouped
from cohortlab.environments.builder import Builder
from cohortlab.files import subtree
from cohortlab.history.comparison import Comparison
from cohortlab.lab.folder import LabFolder
from cohortlab.notices import say
from cohortlab.options import BisectOptions, RunOptions
from cohortlab.results.records import RunRecord, TrialRecord
from cohortlab.results.run_folder import RunFolder
from cohortlab.running.plan import Variant, make_plan
from cohortlab.running.run import run_arms
from cohortlab.studies.bisect.findings import CONTROL, Findings, SwapResult
from cohortlab.text import money

SKILL = "skill"
MOST_ADDED_REPS = 7
SWAPPABLE = (SKILL, AGENT, MODEL, PACKAGES)


@dataclass(frozen=True)
class Swap:
    factor: str
    comparison: Comparison  # of the cells to run again, which share a suite, an experiment and a context
    reps: int
    comparisons: int  # how many swaps share its control

    @property
    def matches(self) -> Sequence[Match]:
        return self.comparison.changes.matches

    @property
    def trials(self) -> int:
        return self.reps * len(self.matches)

    @property
    def price(self) -> float | None:
        """At the mean cost of each cell in the dearer of the two runs. None where no cost was recorded."""
        if self.matches[0].before[0].rehearsal:
            return 0
        total = 0.0
        for match in self.matches:
            sides = [[t.cost_usd for t in side if t.cost_usd is not None] for side in (match.before, match.after)]
            if not any(sides):
                return None
            total += self.reps * max(map(fmean, filter(None, sides)))
        return total

    def source(self, factor: str) -> tuple[RunFolder, TrialRecord]:
        """The run that a factor is taken from, and one of its trials."""
        if factor == self.factor:
            return self.comparison.after, self.matches[0].after[0]
        return self.comparison.before, self.matches[0].before[0]

    def drops_for_sure(self, outcome: Comparison) -> bool:
        """Beyond noise, even if each trial with no grade would have failed in the control and passed in the swap."""
        pairs = (match.pair for match in outcome.changes.matches)
        worst = [
            Pair(Tally(old.passes, max(old.n, self.reps)), Tally(new.passes + self.reps - new.n, self.reps))
            for old, new in pairs
        ]
        return difference(worst, self.comparisons).high < 0

    def measure(self, outcome: Comparison, result: SwapResult) -> None:
        """The interpreters' libraries come with the packages, so they are no other change."""
        result.change, result.low, result.high, _ = difference(
            [m.pair for m in outcome.changes.matches], self.comparisons
        )
        expected = (PACKAGES, SYSTEM) if self.factor == PACKAGES else (self.factor,)
        result.also_changed = [factor.name for factor in outcome.factors if factor.name not in expected]
        result.ungraded = self.trials - Tally.of(outcome.after.record.trials).n
        result.took_effect = (swapped := self.factor in dict(outcome.factors)) or self.factor == CONTROL
        result.is_cause = self.drops_for_sure(outcome) and swapped and not result.also_changed


def try_swaps(lab: LabFolder, comparison: Comparison, options: BisectOptions, findings: Findings) -> None:
    """Plan and price them for the comparison's cells, and with a budget, run them."""
    swaps, spent = _plan(comparison), 0.0
    for swap in swaps:
        first, details = swap.matches[0].before[0], dict(swap.comparison.factors).get(swap.factor, [])
        findings.swaps.append(SwapResult(swap.factor, _arm(first), swap.trials, swap.price, first.rehearsal, details))
    if options.budget is None:
        return
    if is_too_dear := (estimate := sum(swap.price or 0 for swap in swaps)) > options.budget:
        say(f"The swaps would cost about {money(estimate)}, which is over the --budget, so none was run.")
    for swap, result in zip(swaps, findings.swaps, strict=True):
        if is_too_dear or spent >= options.budget:
            findings.swaps_complete = False
            return
        say(f"Swap for {result.arm}: {swap.factor}")
        run = _run(lab, swap, options, options.budget - spent)
        result.run, trials = run.name, run.record.trials
        spent += sum(trial.cost_usd or 0 for trial in trials if not trial.rehearsal)
        findings.spent_usd = None if findings.spent_usd is None or any(t.is_unpriced for t in trials) else spent
        findings.swaps_complete &= Tally.of(trials).n == swap.trials
        if swap.factor == CONTROL:
            against, control, earlier = swap.comparison.before, run, [t for m in swap.matches for t in m.before]
        else:
            against, earlier = control, control.record.trials
        if (changes := changes_between(earlier, trials)).matches:
            swap.measure(Comparison(against, run, changes), result)
        elif swap.factor == CONTROL:
            return


def _arm(trial: TrialRecord) -> str:
    return f"{trial.suite}, {trial.experiment}, {trial.context}"


def _plan(comparison: Comparison) -> list[Swap]:
    """Each control comes just before its swaps."""
    arms = grouped(comparison.changes.matches, lambda match: _arm(match.before[0]))
    swaps = []
    for narrowed in map(comparison.only, arms.values()):
        if names := [factor.name for factor in narrowed.factors if factor.name in SWAPPABLE]:
            reps = _enough_reps(narrowed.changes.matches, len(names))
            swaps += [Swap(name, narrowed, reps, len(names)) for name in (CONTROL, *names)]
    return swaps


def _enough_reps(matches: Sequence[Match], comparisons: int) -> int:
    """The earlier run's, or more if a drop of the size that was seen would not show with so few."""
    least = max(len(match.before) for match in matches)
    for reps in range(least, least + MOST_ADDED_REPS):
        scaled = [Pair(*(Tally(round(side.rate * reps), reps) for side in match.pair)) for match in matches]
        if difference(scaled, comparisons).high < 0:
            return reps
    return least + MOST_ADDED_REPS


def _run(lab: LabFolder, swap: Swap, given: BisectOptions, budget: float) -> RunFolder:
    """The run joins the lab's results, under a cohort of its own name."""
    first, label = swap.matches[0].before[0], swap.factor.split()[0]
    suite, agent, (run, trial) = lab.suite(first.suite), str(swap.source(AGENT)[1].agent), swap.source(SKILL)
    declared = [name for name in (first.experiment, first.experiment.split("+")[0]) if name in suite.experiments]
    options = RunOptions(
        cohort=first.cohort,
        eval=[f"{suite.name}/{match.before[0].eval}" for match in swap.matches],
        experiment=declared[:1],
        agent=[agent],
        model=list(filter(None, [swap.source(MODEL)[1].model])),
        context=[trial.context],
        command=given.command if agent == "command" else None,  # where the agent differs, only one side has it
        reps=swap.reps,
        timeout=first.limits.get("timeout"),
        rehearse=first.rehearsal and not load_agent(agent).plays_answers,
        budget=budget,
        judge_model=next((t.judge_model for match in swap.matches for t in match.before if t.judge_model), None),
        concurrency=given.concurrency,
        start_engine=given.start_engine,
    )
    base = trial.context if suite.contexts.split(trial.context)[0] in suite.contexts else "cold"
    had = run.given_to(trial)[1]  # nothing, if the run came through git; it then gets today's skills
    plan = make_plan(lab, options, {trial.context: Variant(base, subtree(had, "skills"))} if had else None)
    plan = replace(plan, cohort=replace(plan.cohort, label=f"+{label}"))
    builder = Builder(plan.cohort)
    sources = dict.fromkeys(builder.locks_for([suite]), swap.source(PACKAGES)[0])
    sources |= dict.fromkeys(builder.context_locks(suite, base), swap.comparison.before)
    sources |= {builder.git_lock(source): run for source in suite.skills.values() if source.git}
    if packages := load_agent(agent).packages:
        sources[builder.agent_lock(packages)] = swap.source(AGENT)[0]
    for lock, source in sources.items():
        if files := lock.kept_in(source.locks):
            builder.start_from(lock, files)
    folders = (RunFolder(lab.root, f"swap-{label}-{number}") for number in itertools.count(1))
    folder = next(each for each in folders if not each.path.exists())
    return run_arms(lab, plan, builder, folder, RunRecord(role="study", part_of="bisect"))
