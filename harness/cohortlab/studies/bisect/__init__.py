"""Finding the change that broke saved work, and failing that, the factor that moved the agent."""

from collections.abc import Sequence

from cohortlab.analysis.changes import Match
from cohortlab.analysis.lift import grouped
from cohortlab.concurrency import run_to_end
from cohortlab.errors import LabError, require_known
from cohortlab.gateway.ledger import Budget
from cohortlab.history.comparison import Comparison
from cohortlab.lab.folder import LabFolder
from cohortlab.notices import say
from cohortlab.options import BisectOptions, RunOptions
from cohortlab.running.regrade import Replayer
from cohortlab.running.resources import open_resources
from cohortlab.sandbox.engine import Engine, connected
from cohortlab.studies.bisect.findings import Findings
from cohortlab.studies.bisect.mixes import Mixes
from cohortlab.studies.bisect.probe import passing_work
from cohortlab.studies.bisect.search import Search
from cohortlab.studies.bisect.swaps import SWAPPABLE, try_swaps


def bisect(lab: LabFolder, options: BisectOptions) -> Findings:
    comparison = Comparison.of(lab.root, options.before, options.after)
    if "import" in (comparison.before.record.kind, comparison.after.record.kind):
        raise LabError("An imported run has no saved work and no locks to bisect. Try `cohortlab compare`.")
    dropped = [match for match in _chosen(comparison.changes.matches, options.eval) if match.pair.change < 0]
    findings = Findings(comparison.before.name, comparison.after.name)
    if any(passing_work(comparison.before, match) for match in dropped):
        with connected(options.start_engine) as engine:
            run_to_end(_search(engine, lab, comparison, dropped, findings))
    else:
        findings.not_saved += [match.name for match in dropped]
    left = comparison.only([match for match in dropped if match.name in findings.still_passes])
    findings.not_swapped = [factor.name for factor in left.factors if factor.name not in SWAPPABLE]
    try_swaps(lab, left, options, findings)
    return findings


def _chosen(matches: Sequence[Match], evals: Sequence[str]) -> list[Match]:
    names = {match: {match.before[0].eval, match.before[0].eval_key} for match in matches}
    require_known(evals, set[str]().union(*names.values()), "--eval: no eval with a grade in both runs has the id")
    return [match for match in matches if not evals or names[match].intersection(evals)]


async def _search(
    engine: Engine, lab: LabFolder, comparison: Comparison, dropped: Sequence[Match], findings: Findings
) -> None:
    """With a budget of nothing, so that grading which would call a real model is refused."""
    alike = grouped(dropped, lambda match: (match.before[0].suite, match.before[0].env_id, match.after[0].env_id))
    async with open_resources(engine, lab, RunOptions(), Budget(0)) as resources:
        replayer = Replayer(resources, lab)
        for (suite, _, _), matches in alike.items():
            say(f"Grading {comparison.before.name}'s passing work for {suite} on both environments")
            mixes = Mixes(engine, lab.suite(suite), comparison.before)
            try:
                before = await mixes.build_end(comparison.before, matches[0].before[0])
                after = await mixes.build_end(comparison.after, matches[0].after[0])
                search = Search(replayer, mixes, before, after, findings)
                for match in matches:
                    await search.examine(comparison.before, match)
            finally:
                await mixes.discard()
