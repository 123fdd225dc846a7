"""Removing the snapshots and images of old weekly jobs. Nothing that another command made is ever looked at."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from cohortlab.environments.builder import Builder
from cohortlab.lab.folder import LabFolder
from cohortlab.results.jobs import SIDES, Job
from cohortlab.results.run_folder import RunFolder
from cohortlab.running import preparation
from cohortlab.running.plan import Plan
from cohortlab.sandbox.engine import ENGINE_ERRORS, Engine


def split(root: Path, jobs: Sequence[Job], keep: int) -> tuple[Sequence[Job], Sequence[Job]]:
    """The old jobs and the kept ones. A job that ran nothing, for want of a key say, pushes no other out."""
    ran = [job for job in jobs if RunFolder(root, job.run("pinned")).exists]
    return ran[:-keep], ran[-keep:]


def prune_snapshots(root: Path, old: Sequence[Job], kept: Sequence[Job]) -> int:
    """Each cell keeps the passing snapshots of the last job in which it passed, however old. Returns how many went."""
    removed = 0
    for side in SIDES:
        passed_later: set[tuple[str, ...]] = set()
        for job in reversed([*old, *kept]):
            run = RunFolder(root, job.run(side))
            if not (run.exists and (saved := [each for each in run.trials_on_disk() if each.snapshot.is_file()])):
                continue
            passing = {
                run.trial(trial).path: (trial.suite, trial.eval, trial.experiment, trial.context)
                for trial in run.read().trials
                if trial.outcome == "pass" and run.trial(trial).has_work
            }
            for folder in saved if job in old else ():
                if folder.path not in passing or passing[folder.path] in passed_later:
                    folder.discard_work()
                    removed += 1
            passed_later.update(passing.values())
    return removed


def image_tags(engine: Engine) -> list[str]:
    return [tag for image in engine.api.images() for tag in image["RepoTags"] or () if tag.startswith("cohortlab/")]


async def tags_of_run(engine: Engine, lab: LabFolder, plan: Plan, run: RunFolder) -> set[str]:
    """Every layer under the run's trials, found through the locks that it kept."""
    builder = Builder(plan.cohort)
    builder.adopt(run.kept_locks, preparation.locks_of(builder, plan))
    ready = await preparation.make_ready(engine, builder, plan.cells, lab.variables)
    images = {image.id for prepared in ready for image in (prepared.image, prepared.grading_image)}
    return {tag for image in images for tag in engine.tags_under(image) if tag.startswith("cohortlab/")}


def prune_images(engine: Engine, root: Path, old: Sequence[Job], kept: Sequence[Job]) -> int:
    """Those that an old job built, unless a kept job, a container or another image uses them. Returns how many went."""
    in_use = {tag for job in kept for tag in job.images_used}
    unwanted = {tag for job in old for tag in job.images_made} - in_use
    removed = 0
    while unwanted:
        images = engine.api.images(all=True)
        parents = {image["ParentId"] for image in images}
        tops = unwanted & {tag for image in images if image["Id"] not in parents for tag in image["RepoTags"] or ()}
        if not tops:
            break
        for tag in tops:
            with contextlib.suppress(*ENGINE_ERRORS):  # a container uses it
                engine.api.remove_image(tag)
                removed += 1
        unwanted -= tops
    left = set(image_tags(engine))
    for job in old:
        if not left.issuperset(job.images_made):  # whoever builds one again owns it
            job.images_made = [tag for tag in job.images_made if tag in left]
            job.save(root)
    return removed
