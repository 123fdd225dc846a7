"""Running the earlier setup again with one factor taken from the later run.

A swap runs in a scratch copy of the lab. What it really changed is then read from its results, not assumed.

Swaps are set against a control, which is the earlier setup run afresh. The earlier run itself will not do: its cells
were picked for having dropped, so they passed by luck more often than others, and the provider may have changed since.
"""

import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from cohortlab.agents import load_agent
from cohortlab.analysis.changes import Match
from cohortlab.analysis.factors import AGENT, MODEL, PACKAGES, SYSTEM
from cohortlab.analysis.intervals import Pair, Tally, difference
from cohortlab.analysis.lift import grouped
from cohortlab.bisecting import CONTROL
from cohortlab.environments.builder import Builder
from cohortlab.errors import CohortlabError, LabError
from cohortlab.files import read_text, subtree, unpack, write_atomically, write_tree
from cohortlab.history.comparison import Comparison, StoredRun
from cohortlab.history.records import TrialRecord
from cohortlab.lab.cohorts import Cohort
from cohortlab.lab.lab import Lab
from cohortlab.lab.models import Source
from cohortlab.lab.root import cache_folder, results_folder
from cohortlab.lab.suites import Suite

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

    def source(self, factor: str) -> tuple[StoredRun, TrialRecord]:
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

    def also_changed(self, outcome: Comparison) -> list[str]:
        """What else differs. The interpreters' libraries come with the packages."""
        expected = (PACKAGES, SYSTEM) if self.factor == PACKAGES else (self.factor,)
        return [factor.name for factor in outcome.factors if factor.name not in expected]


def plan_swaps(comparison: Comparison, matches: Sequence[Match]) -> list[Swap]:
    """Each control comes just before its swaps."""
    arms = grouped(matches, lambda match: (match.before[0].suite, match.before[0].experiment, match.before[0].context))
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


def run_swap(lab: Lab, swap: Swap, budget: float, options: Sequence[str]) -> StoredRun:
    """`options` are passed on to `cohortlab run`. The run joins the lab's results, under a cohort of its own name."""
    first, label = swap.matches[0].before[0], swap.factor.split()[0]
    results = results_folder(lab.root)
    folder = next(path for number in itertools.count(1) if not (path := results / f"swap-{label}-{number}").exists())
    with tempfile.TemporaryDirectory(dir=cache_folder(lab.root), prefix="swap-") as scratch:
        root = Path(scratch) / "room/for/paths/above/the/lab"
        suite = lab.suite(first.suite)
        shutil.copytree(suite.folder, root / "evals" / suite.name, symlinks=True)
        for presets in lab.root.glob("evals/*.toml"):
            shutil.copy(presets, root / "evals")
        _link_own_agent(lab, root, str(swap.source(AGENT)[1].agent))
        _restore_skills(suite, root / "evals" / suite.name, Path(scratch), *swap.source(SKILL))
        cohort = _restore_cohort(lab, root / "cohorts" / f"{first.cohort}+{label}", swap)
        takes_a_command = swap.source(AGENT)[1].agent == "command"  # where the agent differs, only one side has it
        argv = ["run", "--run", folder.name, "--cohort", cohort.name, "--budget", str(budget)]
        argv += [option for option in options if takes_a_command or not option.startswith("--command=")]
        argv += _selectors(lab, swap)
        (made := results_folder(root) / folder.name).mkdir(parents=True)  # `run` makes no new run of such a name
        try:
            done = subprocess.run(
                [sys.executable, "-m", "cohortlab", *argv],
                cwd=root,
                env={**os.environ, **lab.variables},
                stdout=subprocess.DEVNULL,
            )
        finally:  # what was paid for is kept, even after Ctrl-C
            if made.is_dir() and any(made.iterdir()):
                shutil.move(made, folder)
    if not (folder / "results.json").is_file():
        kind = LabError if done.returncode == LabError.exit_code else CohortlabError
        raise kind(f"The swap '{swap.factor}' could not run, for the reason above.")
    return StoredRun.named(lab.root, folder.name)


def _selectors(lab: Lab, swap: Swap) -> list[str]:
    first, agent, model = swap.matches[0].before[0], swap.source(AGENT)[1].agent, swap.source(MODEL)[1].model
    declared = lab.suite(first.suite).config.experiments
    experiment = next((name for name in (first.experiment, first.experiment.split("+")[0]) if name in declared), None)
    context = swap.source(SKILL)[1].context
    values = {"experiment": experiment, "agent": agent, "model": model, "context": context, "reps": swap.reps}
    values["timeout"] = str(first.limits.get("timeout", ""))
    values["judge-model"] = next((t.judge_model for match in swap.matches for t in match.before if t.judge_model), None)
    return [
        *(f"--{name}={value}" for name, value in values.items() if value),
        *(f"--eval={first.suite}/{match.before[0].eval}" for match in swap.matches),
        *(["--rehearse"] if first.rehearsal and agent != "answer" else []),
    ]


def _link_own_agent(lab: Lab, root: Path, agent: str) -> None:
    """One that is named as `module:Class` is imported from the lab's folder, with any modules beside it."""
    for path in lab.root.iterdir() if ":" in agent else ():
        if (path.suffix == ".py" or path.name == re.split("[.:]", agent)[0]) and not (root / path.name).exists():
            (root / path.name).symlink_to(path)


def _restore_skills(suite: Suite, copy: Path, scratch: Path, run: StoredRun, trial: TrialRecord) -> None:
    """Those that are folders. One from git is restored by its lock, and one in a package comes with the package."""
    archive = run.folder / "inputs" / f"context-{trial.context_hash}.tar"
    files = subtree(unpack(archive.read_bytes()), "skills") if archive.is_file() else {}
    had = {path.partition("/")[0] for path in files}
    named = {name for context in suite.config.contexts.values() for name in context.skills}
    for name in had | (suite.skills.keys() - named - suite.config.skills.keys() if had else set()):
        source = suite.skills.get(name) or Source(path=f"skills/{name}")
        folder = (copy / source.path).resolve()
        if not (source.git or source.package) and folder.is_relative_to(scratch.resolve()):
            shutil.rmtree(folder, ignore_errors=True)
            write_tree(folder, subtree(files, name))


def _restore_cohort(lab: Lab, folder: Path, swap: Swap) -> Cohort:
    """Pinned to the locks that the runs kept, even if theirs floated."""
    first = swap.matches[0].before[0]
    original = lab.cohort(first.cohort)
    shutil.copytree(original.folder, folder)
    if original.floats:
        write_atomically(folder / "cohort.toml", f"date = {first.started_at:%Y-%m-%d}\n{read_text(original.file)}")
    builder = Builder(Cohort(folder))
    suite, (run, trial) = lab.suite(first.suite), swap.source(SKILL)
    sources = dict.fromkeys(builder.locks_for([suite]), swap.source(PACKAGES)[0])
    if trial.context in suite.contexts:
        sources |= dict.fromkeys(builder.context_locks(suite, trial.context), swap.comparison.before)
    sources |= {builder.git_lock(source): run for source in suite.skills.values() if source.git}
    run, trial = swap.source(AGENT)
    if packages := load_agent(str(trial.agent)).packages:
        sources[builder.agent_lock(packages)] = run
    for lock, source in sources.items():
        if files := lock.kept_in(source.locks):
            lock.write(files)
    return builder.cohort
