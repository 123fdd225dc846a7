"""An eval's starting state, or a trial's saved work, set up as a grader meets it."""

import contextlib
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cohortlab.environments.builder import Builder
from cohortlab.environments.swaps import with_swaps
from cohortlab.errors import LabError
from cohortlab.files import under
from cohortlab.grading.submission import Submission
from cohortlab.history.records import TrialRecord
from cohortlab.lab.evals import Eval
from cohortlab.lab.lab import Lab
from cohortlab.lab.models import Experiment
from cohortlab.lab.root import results_folder
from cohortlab.running.bench import open_bench
from cohortlab.running.folder import TrialFolder
from cohortlab.running.identity import pins_of
from cohortlab.running.replay import eval_of, has_saved_work, load_submission
from cohortlab.sandbox import snapshot
from cohortlab.sandbox.container import WORKSPACE, Container, trial_container
from cohortlab.sandbox.engine import Engine
from cohortlab.sandbox.services import ServiceSetUp


@dataclass(frozen=True)
class Scene:
    lab: Lab
    eval: Eval
    builder: Builder
    pins: Mapping[str, str]
    work: Submission | None = None

    @contextlib.asynccontextmanager
    async def opened(self, engine: Engine) -> AsyncIterator[tuple[Container, dict[str, str]]]:
        """The container, and the variables for its commands. Nothing in it can spend, and nothing is kept."""
        found, work, suite = self.eval, self.work, self.lab.suite(self.eval.suite)
        image = (await self.builder.image(engine, suite, pins=self.pins)).id
        given = (work.start, work.remote) if work else (found.start, found.remote)
        with tempfile.TemporaryDirectory() as scratch:
            async with (
                open_bench(engine, variables=self.lab.variables) as bench,
                bench.access(suite, True, TrialFolder(Path(scratch))).opened() as access,
                trial_container(engine, image, suite.config.limits) as container,
                ServiceSetUp(engine, image, suite, found, *given, "grading").running(container) as services,
            ):
                access.connect(container)
                await services.seed(all_of_them=not work)
                if work:
                    await services.restore(work.archive.parent)
                    await snapshot.restore(container, suite.config.state, work.archive)
                else:
                    await container.put(under(WORKSPACE, found.start))
                yield container, {**access.variables, **suite.config.env, **suite.variables_of(found)}


def find_scene(lab: Lab, target: str, cohort: str | None, swaps: Sequence[str]) -> Scene:
    trial = _find_trial(lab, target)
    if trial:
        found = eval_of(lab, trial[1])
        chosen = lab.cohort(cohort or trial[1].cohort)
    else:
        chosen, (found, *others) = lab.select(cohort, (), [target])
        if others:
            names = ", ".join(each.key for each in (found, *others)[:10])
            raise LabError(f"'{target}' means several evals: {names}. Name one.")
    suite = lab.suite(found.suite)
    builder = Builder(with_swaps(chosen, [suite], swaps))
    if trial and not (cohort or swaps):
        builder.adopt(trial[0] / "inputs/locks", builder.locks_for([suite]))
    else:
        builder.check(builder.locks_for([suite]))
    if trial:
        return Scene(lab, found, builder, pins_of(trial[1]), load_submission(*trial))
    return Scene(lab, found, builder, suite.pins_of(found, Experiment()))


def _find_trial(lab: Lab, target: str) -> tuple[Path, TrialRecord] | None:
    """Its run's folder and its record. Runs of one plan share their trials' ids, so an id means the newest."""
    results, path = results_folder(lab.root).resolve(), Path(target).resolve()
    if path.exists() and path.is_relative_to(results):
        file = (path if path.is_dir() else path.parent) / "work.json"
        if not file.is_file():
            raise LabError(f"{target}: is not the folder of a trial with saved work: results/RUN/trials/.../REP")
    elif len(target) == 16 and set(target) <= set("0123456789abcdef"):
        files = [each for each in results.glob("*/trials/**/work.json") if f'"{target}"'.encode() in each.read_bytes()]
        if not files:
            raise LabError(f"No trial with the id {target} has saved work on this machine.")
        file = max(files, key=lambda each: each.stat().st_mtime)
    else:
        return None
    run, record = results / file.relative_to(results).parts[0], TrialRecord.model_validate_json(file.read_bytes())
    if not has_saved_work(run, record):
        raise LabError(f"{file.parent}: its snapshot is not on this machine.")
    return run, record
