"""The run command."""

import dataclasses
from argparse import Namespace
from pathlib import Path

from cohortlab.cli.gates import apply_gates, check_gate_options
from cohortlab.environments.builder import Builder
from cohortlab.errors import LabError, Reason
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root, results_folder
from cohortlab.notices import say
from cohortlab.policy import exit_code
from cohortlab.report.plan import announcement, dry_run
from cohortlab.report.text import count
from cohortlab.running import layout, preflight
from cohortlab.running.plan import make_plan
from cohortlab.running.pool import run_to_end
from cohortlab.running.resume import Earlier
from cohortlab.running.run import Run
from cohortlab.running.selection import Selection
from cohortlab.running.store import RunStore, claimed, run_folder
from cohortlab.sandbox.engine import connected


def selection_of(args: Namespace) -> Selection:
    return Selection(**{field.name: getattr(args, field.name) for field in dataclasses.fields(Selection)})


def run(args: Namespace) -> int:
    lab, selection = Lab(find_root()), selection_of(args)
    results = results_folder(lab.root)
    if args.skip_existing and not args.run:
        raise LabError("--skip-existing finishes the run that --run names. Name one.")
    named = run_folder(results, args.run, "", args.skip_existing) if args.run else None
    earlier = Earlier(named) if named and (named / "results.json").exists() else None
    plan = make_plan(lab, earlier.selection(selection) if earlier else selection)
    builder = Builder(plan.cohort)
    if earlier:
        earlier.refuse_new_cells(plan)
    if args.scheduler:
        from cohortlab.cluster.coordinator import require_private

        require_private(args.scheduler)  # its workers have the keys, and check for them
    elif not args.dry_run:
        preflight.check_keys(plan, lab.variables)
    preflight.check_prices(plan)
    if args.against is not None and args.against == args.run:
        raise LabError("--against names this very run. Name an earlier one.")
    check_gate_options(lab.root, args)
    layout.check_locks(builder, plan)
    if args.dry_run:
        dry_run(lab.root, plan, args.json)
        return 0
    if earlier:  # a cohort that floats, or a channel, must not move under the run
        builder.adopt(earlier.folder / "inputs/locks", layout.locks_of(builder, plan), keep_own=True)
    preflight.check_disk(results)
    say(announcement(plan))
    folder = named or run_folder(results, None, "rehearsal" if all(map(plan.is_rehearsal, plan.cells)) else "run")
    with connected(args.start_engine) as engine, claimed(folder, bool(named)) as folder:
        try:
            store = run_to_end(
                Run(lab, plan, builder, folder, earlier, args.concurrency, args.debug, args.scheduler).execute(engine)
            )
        except KeyboardInterrupt:
            if (folder / "results.json").exists():
                say(f"Finish it with `cohortlab run --run {folder.name} --skip-existing`.")
            raise
    code = report_run(lab.root, store, args.json)
    return apply_gates(lab.root, folder.name, args) or code


def report_run(root: Path, store: RunStore, as_json: bool | None) -> int:
    """Prints the scorecard, unless `as_json` is None, and returns the exit code."""
    from cohortlab.cli.history import print_scorecard

    name, reasons = store.folder.name, store.reasons
    if as_json is not None:
        print_scorecard(root, name, as_json)
    if missing := max(0, (store.header.planned or 0) - store.size):
        say(f"\nThe run is unfinished: it has no record of {count(missing, 'trial')}.")
    if not reasons:
        return 3 if missing else 0
    causes = ", ".join(f"{number} {reason}" for reason, number in reasons.most_common())
    say(f"\nNo grade for {count(reasons.total(), 'trial')} ({causes}). See `cohortlab status {name} --failed`.")
    if store.header.kind == "run":
        more = " --budget USD" * (Reason.RUN_BUDGET in reasons)
        say(f"Once the cause is gone, finish it with `cohortlab run --run {name} --skip-existing{more}`.")
    return 3 if missing else exit_code(reasons)
