"""Removing the snapshots and images of old weekly jobs. Nothing that another command made is ever looked at."""

import contextlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from cohortlab.environments.builder import Builder
from cohortlab.history.loading import read_run
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import results_folder
from cohortlab.running import layout
from cohortlab.running.plan import Plan
from cohortlab.running.replay import has_saved_work
from cohortlab.sandbox.engine import ENGINE_ERRORS, Engine
from cohortlab.weekly.jobs import SIDES, Job


def split(root: Path, jobs: Sequence[Job], keep: int) -> tuple[Sequence[Job], Sequence[Job]]:
    """The old jobs and the kept ones. A job that ran nothing, for want of a key say, pushes no other out."""
    ran = [job for job in jobs if (results_folder(root) / job.run("pinned") / "results.json").is_file()]
    return ran[:-keep], ran[-keep:]


def prune_snapshots(root: Path, old: Sequence[Job], kept: Sequence[Job]) -> int:
    """Each cell keeps the passing snapshots of the last job in which it passed, however old. Returns how many went."""
    removed = 0
    for side in SIDES:
        passed_later: set[tuple[str, ...]] = set()
        for job in reversed([*old, *kept]):
            folder = results_folder(root) / job.run(side)
            if not ((folder / "results.json").is_file() and any(folder.glob("trials/**/snapshot.tar"))):
                continue
            passing = {
                folder / str(trial.artifacts): (trial.suite, trial.eval, trial.experiment, trial.context)
                for trial in read_run(folder / "results.json").trials
                if trial.outcome == "pass" and has_saved_work(folder, trial)
            }
            for snapshot in list(folder.glob("trials/**/snapshot.tar")) if job in old else ():
                if snapshot.parent not in passing or passing[snapshot.parent] in passed_later:
                    snapshot.unlink()
                    shutil.rmtree(snapshot.with_name("services"), ignore_errors=True)
                    removed += 1
            passed_later.update(passing.values())
    return removed


def image_tags(engine: Engine) -> list[str]:
    return [tag for image in engine.api.images() for tag in image["RepoTags"] or () if tag.startswith("cohortlab/")]


async def tags_of_run(engine: Engine, lab: Lab, plan: Plan, folder: Path) -> set[str]:
    """Every layer under the run's trials, found through the locks that it kept."""
    builder = Builder(plan.cohort)
    builder.adopt(folder / "inputs/locks", layout.locks_of(builder, plan))
    settings = await layout.make_ready(engine, builder, plan.cells, lab.variables, plan.rehearse)
    images = {image.id for setting in settings for image in (setting.image, setting.grading_image)}
    layers = [layer for image in images for layer in engine.api.history(image)]  # type: ignore[no-untyped-call]
    return {tag for layer in layers for tag in layer["Tags"] or () if tag.startswith("cohortlab/")}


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
