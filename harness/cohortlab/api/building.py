"""Locking a lab's cohorts, and building their images."""

from pathlib import Path

from cohortlab.agents import BUILT_IN, load_agent
from cohortlab.concurrency import run_to_end
from cohortlab.environments.builder import Builder
from cohortlab.errors import LabError
from cohortlab.lab.cohorts import create_cohort, last_day_of, today
from cohortlab.lab.folder import LabFolder
from cohortlab.notices import say
from cohortlab.options import BuildOptions, LockOptions
from cohortlab.reporting import Report
from cohortlab.sandbox.engine import connected
from cohortlab.text import count, table


class Images(list[dict[str, str]], Report):
    """Each has its `suite`, `agent`, `env_id` and `image`."""

    def __str__(self) -> str:
        return table(list(self[0]), [list(row.values()) for row in self])


def lock(lab: LabFolder, options: LockOptions) -> list[Path]:
    if is_new := options.cohort not in lab.cohorts:
        last_day_of(options.cohort)
    elif lab.cohorts[options.cohort].floats:
        raise LabError(f"Cohort {options.cohort} floats: each run resolves it afresh, so it keeps no locks.")
    with connected(options.start_engine) as engine:
        if is_new:
            cohort = create_cohort(lab.root / "cohorts" / options.cohort, next(iter(lab.pinned_cohorts()), None))
        else:
            cohort = lab.cohort(options.cohort, options.suite)
        builder = Builder(cohort)
        suites = list(map(lab.suite, options.suite)) or lab.suites_of(cohort)
        agents = {*BUILT_IN, *(each.agent for suite in suites for each in suite.experiments.values())}
        packages = [] if options.suite else [load_agent(name).packages for name in sorted(agents)]
        locks = builder.locks_for(suites, packages, [(suite, name) for suite in suites for name in suite.contexts])
        written = run_to_end(builder.relock(engine, locks, options.refresh))
    say(f"Cohort {cohort.name}: wrote {count(len(written), 'lock')}, and {len(locks) - len(written)} were current.")
    if written and cohort.config.date and cohort.config.date >= today():
        say(f"Its last day, {cohort.config.date}, is not over, so the locks hold what has been released so far.")
    return [each.folder for each in written]


def build(lab: LabFolder, options: BuildOptions) -> Images:
    cohort, evals = lab.select(options.cohort, options.suite, options.eval, options.where)
    builder = Builder(cohort)
    wanted = {
        (suite, agent): load_agent(agent).packages
        for suite in map(lab.suite, dict.fromkeys(eval_.suite for eval_ in evals))
        for agent in options.agent or [each.agent for each in suite.experiments.values()] or ["answer"]
    }
    builder.check(builder.locks_for([suite for suite, _ in wanted], wanted.values()))
    built = Images()
    with connected(options.start_engine) as engine:
        for (suite, agent), packages in wanted.items():
            image = run_to_end(builder.image(engine, suite, packages))
            built.append({"suite": suite.name, "agent": agent, "env_id": image.environment.env_id, "image": image.id})
    return built
