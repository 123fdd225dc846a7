"""An eval's starting state, or a trial's saved work, set up as a grader meets it."""

import contextlib
import re
from pathlib import Path

from cohortlab.concurrency import run_to_end
from cohortlab.environments.builder import Builder, with_swaps
from cohortlab.errors import LabError
from cohortlab.files import under
from cohortlab.gateway.access import NetworkAccess
from cohortlab.gateway.server import Gateway
from cohortlab.lab.folder import LabFolder
from cohortlab.lab.models import Experiment
from cohortlab.lab.root import results_folder
from cohortlab.options import ShellOptions
from cohortlab.results.records import TrialRecord
from cohortlab.results.run_folder import RunFolder
from cohortlab.results.trial_folder import TrialFolder
from cohortlab.running.regrade import eval_of
from cohortlab.running.resources import stand_in_of, upstream_apis
from cohortlab.sandbox.container import WORKSPACE, Result
from cohortlab.sandbox.engine import Engine, connected
from cohortlab.sandbox.factory import SandboxFactory


def shell(lab: LabFolder, options: ShellOptions) -> Result:
    if options.command is None and not options.attach:
        raise LabError("Give the `command` to run. For a terminal, use `cohortlab shell`.")
    if trial := _find_trial(lab, target := str(options.target)):
        run, record = trial
        eval_, cohort = eval_of(lab, record), lab.cohort(options.cohort or record.cohort)
    else:
        cohort, (eval_, *others) = lab.select(options.cohort, (), [target])
        if others:
            names = ", ".join(each.key for each in (eval_, *others)[:10])
            raise LabError(f"'{target}' means several evals: {names}. Name one.")
    suite = lab.suite(eval_.suite)
    builder = Builder(with_swaps(cohort, [suite], options.with_))
    if trial and not (options.cohort or options.with_):
        builder.adopt(run.kept_locks, builder.locks_for([suite]))
    else:
        builder.check(builder.locks_for([suite]))
    work, start, _, remote = run.work_of(record) if trial else (None, eval_.start, {}, eval_.remote)
    apis, stand_in = upstream_apis(suite, lab.variables), stand_in_of(suite, eval_)
    network = NetworkAccess(Gateway(lab.variables), apis=apis, stand_in=stand_in)  # nothing in it can spend

    async def enter(engine: Engine) -> Result:
        image = await builder.image(engine, suite, pins=record.pins if trial else suite.pins_of(eval_, Experiment()))
        sandboxes = SandboxFactory(engine, image.id, suite, eval_, start, remote, "grading")
        async with contextlib.aclosing(network.gateway), sandboxes.opened(network) as sandbox:
            await sandbox.services.seed(all_of_them=not work)
            await (sandboxes.restore(sandbox, work) if work else sandbox.container.put(under(WORKSPACE, start)))
            if options.attach:
                about = f"{eval_.key}: {'the work of a trial' if work else 'its starting state'}"
                return Result(await options.attach(sandbox, about), "", "")
            return await sandbox.container.run(["bash", "-c", str(options.command)], env=sandbox.env)

    with connected(options.start_engine) as engine:
        return run_to_end(enter(engine))


def _find_trial(lab: LabFolder, target: str) -> tuple[RunFolder, TrialRecord] | None:
    """Runs of one plan share their trials' ids, so an id means the newest."""
    results, path = results_folder(lab.root).resolve(), Path(target).resolve()
    if path.exists() and path.is_relative_to(results):
        folders = [TrialFolder(path if path.is_dir() else path.parent)]
    elif re.fullmatch("[0-9a-f]{16}", target):
        runs = (RunFolder(lab.root, path.name) for path in results.glob("*/"))
        folders = [each for run in runs for each in run.trials_on_disk() if each.work_file.is_file()]
        if not (folders := [each for each in folders if f'"{target}"'.encode() in each.work_file.read_bytes()]):
            raise LabError(f"No trial with the id {target} has saved work on this machine.")
        folders.sort(key=lambda each: each.work_file.stat().st_mtime)
    else:
        return None
    if not (record := folders[-1].saved_work()):
        raise LabError(f"{target}: is not the folder of a trial with saved work: results/RUN/trials/.../REP")
    run = RunFolder(lab.root, folders[-1].path.resolve().relative_to(results).parts[0])
    if not run.trial(record).has_work:
        raise LabError(f"{folders[-1].path}: its snapshot is not on this machine.")
    return run, record
