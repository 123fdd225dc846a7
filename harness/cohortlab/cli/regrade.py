"""The regrade command."""

from argparse import Namespace

from cohortlab.cli.run import report_run
from cohortlab.history.database import open_history
from cohortlab.history.records import TrialRecord
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root, results_folder
from cohortlab.report.text import count, show, show_json, table
from cohortlab.running.pool import run_to_end
from cohortlab.running.regrade import Regrade
from cohortlab.running.store import claimed, run_folder
from cohortlab.sandbox.engine import connected


def regrade(args: Namespace) -> int:
    lab = Lab(find_root())
    results = results_folder(lab.root)
    with open_history(lab.root) as history:
        source = history.run(args.source)["run"]
    job = Regrade(lab, results / source, args.cohort, args.judge_model, args.budget, args.concurrency, args.swaps)
    with (
        claimed(run_folder(results, args.run, "regrade"), bool(args.run)) as folder,
        connected(args.start_engine) as engine,
    ):
        store = run_to_end(job.execute(engine, folder))
    before = {record.trial_id: record for record in job.before.trials}
    flipped = [
        {
            **after.model_dump(include={"suite", "eval", "experiment", "context", "rep"}),
            "was": before[after.trial_id].outcome,
            "now": after.outcome,
            "checks": _changed_checks(before[after.trial_id], after),
        }
        for after in store.records()
        if after.outcome != before[after.trial_id].outcome
    ]
    if args.json:
        show_json({"run": folder.name, "source": source, "flipped": flipped})
    else:
        show(f"Graded {count(len(job.saved), 'trial')} of {source} again, as {folder.name}: {len(flipped)} flipped.\n")
        if flipped:
            show(
                table(list(flipped[0]), [[*list(row.values())[:-1], ", ".join(row["checks"])] for row in flipped])
                + "\n"
            )
    return report_run(lab.root, store, None if args.json else False)


def _changed_checks(before: TrialRecord, after: TrialRecord) -> list[str]:
    old, new = ({check.name: check.passed for check in record.checks} for record in (before, after))
    return [name for name in old | new if old.get(name) != new.get(name)]
