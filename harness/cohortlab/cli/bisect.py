"""The bisect command."""

from argparse import Namespace
from collections.abc import Sequence

from cohortlab.analysis.changes import Match, changes_between
from cohortlab.analysis.factors import merged
from cohortlab.analysis.intervals import Tally, difference
from cohortlab.analysis.lift import grouped
from cohortlab.bisecting import CONTROL
from cohortlab.bisecting.findings import Findings
from cohortlab.bisecting.mixes import Mixes
from cohortlab.bisecting.saved import passing_work
from cohortlab.bisecting.search import Search
from cohortlab.bisecting.swaps import SWAPPABLE, Swap, plan_swaps, run_swap
from cohortlab.errors import LabError, did_you_mean
from cohortlab.history.comparison import Comparison
from cohortlab.history.database import Row
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root
from cohortlab.notices import say
from cohortlab.report.bisect import UNEXPLAINED, render_bisect
from cohortlab.report.text import money, show, show_json
from cohortlab.running.pool import run_to_end
from cohortlab.running.replay import replayer
from cohortlab.sandbox.engine import Engine, connected


def bisect(args: Namespace) -> int:
    lab = Lab(find_root())
    comparison = Comparison.of(lab.root, args.before, args.after)
    if "import" in (comparison.before.record.kind, comparison.after.record.kind):
        raise LabError("An imported run has no saved work and no locks to bisect. Try `cohortlab compare`.")
    dropped = [match for match in _chosen(comparison.changes.matches, args.evals) if match.pair.change < 0]
    findings = Findings()
    if any(passing_work(comparison.before, match) for match in dropped):
        with connected(args.start_engine) as engine:
            run_to_end(_replay(engine, lab, comparison, dropped, findings))
    else:
        findings.not_saved += dropped
    swaps = plan_swaps(comparison, findings.still_passes)
    outcomes, spent, complete = _run_swaps(lab, swaps, args)
    remaining = comparison.only(findings.still_passes).factors
    report = {
        "before": comparison.before.name,
        "after": comparison.after.name,
        "culprits": [vars(culprit) for culprit in findings.culprits],
        "unnarrowed": [vars(each) for each in findings.unnarrowed],
        **{key: [match.name for match in getattr(findings, key)] for key in UNEXPLAINED},
        "changed_since": dict(merged(findings.changed_since)),
        "grading_errors": list(dict.fromkeys(findings.grading_errors)),
        "swaps": outcomes,
        "not_swapped": [factor.name for factor in remaining if factor.name not in SWAPPABLE],
        "spent_usd": spent,
    }
    if args.json:
        show_json(report)
    else:
        show(render_bisect(report))
    return 0 if complete and findings.complete else 3


def _chosen(matches: Sequence[Match], evals: Sequence[str]) -> list[Match]:
    names = {match: {match.before[0].eval, f"{match.before[0].suite}/{match.before[0].eval}"} for match in matches}
    known = set[str]().union(*names.values())
    for name in evals:
        if name not in known:
            raise LabError(
                f"--eval: no eval with a grade in both runs has the id '{name}'. {did_you_mean(name, known)}"
            )
    return [match for match in matches if not evals or names[match].intersection(evals)]


async def _replay(
    engine: Engine, lab: Lab, comparison: Comparison, dropped: Sequence[Match], findings: Findings
) -> None:
    async with replayer(engine, lab) as replaying:
        for (suite, *_), matches in grouped(dropped, _environments).items():
            say(f"Grading {comparison.before.name}'s passing work for {suite} on both environments")
            mixes = Mixes(engine, lab.suite(str(suite)), comparison.before)
            try:
                before = await mixes.build_end(comparison.before, matches[0].before[0])
                after = await mixes.build_end(comparison.after, matches[0].after[0])
                search = Search(replaying, mixes, before, after, findings)
                for match in matches:
                    await search.examine(comparison.before, match)
            finally:
                await mixes.discard()


def _run_swaps(lab: Lab, swaps: Sequence[Swap], args: Namespace) -> tuple[list[Row], float | None, bool]:
    """Each swap's row of the report, what they cost, and whether all that were to run got their grades."""
    rows, spent, priced, complete = list(map(_planned, swaps)), 0.0, True, True
    if args.budget is None:
        return rows, spent, complete
    if (estimate := sum(swap.price or 0 for swap in swaps)) > args.budget:
        say(f"The swaps would cost about {money(estimate)}, which is over the --budget, so none was run.")
        return rows, spent, False
    options = [f"--{name}={value}" for name in ("command", "concurrency") if (value := getattr(args, name))]
    for swap, row in zip(swaps, rows, strict=True):
        if spent >= args.budget:
            return rows, spent, False
        say(f"Swap for {row['arm']}: {swap.factor}")
        run = run_swap(lab, swap, args.budget - spent, options)
        paid = [trial for trial in run.record.trials if not trial.rehearsal]
        spent += sum(trial.cost_usd or 0 for trial in paid)
        priced &= not any(trial.cost_usd is None and trial.cost_estimated is not None for trial in paid)
        complete &= Tally.of(run.record.trials).n == swap.trials
        if swap.factor == CONTROL:
            against, control = swap.comparison.before, run
            trials = [trial for match in swap.matches for trial in match.before]
        else:
            against, trials = control, control.record.trials
        row["run"] = run.name
        if (changes := changes_between(trials, run.record.trials)).matches:
            row |= _measured(swap, Comparison(against, run, changes))
        elif swap.factor == CONTROL:
            break
    return rows, spent if priced else None, complete


def _planned(swap: Swap) -> Row:
    first = swap.matches[0].before[0]
    return {
        "factor": swap.factor,
        "details": dict(swap.comparison.factors).get(swap.factor, []),
        "arm": f"{first.suite}, {first.experiment}, {first.context}",
        "rehearsal": first.rehearsal,
        "trials": swap.trials,
        "price_usd": swap.price,
        **dict.fromkeys(("run", "change", "low", "high", "ungraded", "also_changed", "took_effect", "is_cause")),
    }


def _measured(swap: Swap, outcome: Comparison) -> Row:
    found = difference([match.pair for match in outcome.changes.matches], swap.comparisons)
    also = swap.also_changed(outcome)
    swapped = swap.factor in dict(outcome.factors)
    figures = {"change": found.estimate, "low": found.low, "high": found.high}
    is_cause = swap.drops_for_sure(outcome) and swapped and not also
    figures["ungraded"] = swap.trials - Tally.of(outcome.after.record.trials).n
    return {**figures, "also_changed": also, "took_effect": swapped or swap.factor == CONTROL, "is_cause": is_cause}


def _environments(match: Match) -> tuple[str, str | None, str | None]:
    return match.before[0].suite, match.before[0].env_id, match.after[0].env_id
