"""What has changed since a trial, among the things that grading its work again depends on."""

from cohortlab.agents import load_agent
from cohortlab.analysis.factors import Factor, environment_of, grading_differences
from cohortlab.environments.builder import Image
from cohortlab.history.comparison import StoredRun
from cohortlab.history.records import TrialRecord
from cohortlab.lab.contexts import Context
from cohortlab.lab.models import Experiment
from cohortlab.running.identity import Setting
from cohortlab.running.plan import Cell
from cohortlab.running.replay import Replayer


def changed_since(replayer: Replayer, run: StoredRun, trial: TrialRecord, image: Image) -> list[Factor]:
    """`image` is what the trial's locks give today."""
    grader = replayer.grader(trial)[1]
    config = grader.suite.config
    services = {name: replayer.bench.engine.pull(each.image) for name, each in config.services.items() if each.image}
    today = Setting(
        cell=Cell(grader, trial.experiment, Experiment(agent="answer"), load_agent("answer"), "cold", config.limits),
        cohort=str(trial.cohort),
        rehearsal=trial.rehearsal,
        context=Context("cold"),
        rivals=(),
        image=image,
        grading_image=image,
        service_images=services,
        proven=False,
    )
    return grading_differences(trial, today.identity, environment_of(run.record, trial), image.environment)
