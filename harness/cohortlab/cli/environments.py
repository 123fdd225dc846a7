"""The commands that lock and build."""

import datetime
from argparse import Namespace

from cohortlab.agents import BUILT_IN, load_agent
from cohortlab.environments.builder import Builder
from cohortlab.errors import LabError
from cohortlab.lab.cohorts import create_cohort, last_day_of
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root
from cohortlab.notices import say
from cohortlab.report.text import count, show, show_json, table
from cohortlab.running.pool import run_to_end
from cohortlab.sandbox.engine import connected


def lock(args: Namespace) -> int:
    lab = Lab(find_root())
    if is_new := args.cohort not in lab.cohorts:
        last_day_of(args.cohort)
    elif lab.cohorts[args.cohort].floats:
        raise LabError(f"Cohort {args.cohort} floats: each run resolves it afresh, so it keeps no locks.")
    with connected(args.start_engine) as engine:
        if is_new:
            cohort = create_cohort(lab.root / "cohorts" / args.cohort, next(iter(lab.pinned_cohorts()), None))
        else:
            cohort = lab.cohort(args.cohort, args.suites)
        builder = Builder(cohort)
        suites = list(map(lab.suite, args.suites)) or lab.suites_of(cohort)
        agents = {*BUILT_IN, *(each.agent for suite in suites for each in suite.experiments.values())}
        packages = [] if args.suites else [load_agent(name).packages for name in sorted(agents)]
        locks = builder.locks_for(suites, packages, [(suite, name) for suite in suites for name in suite.contexts])
        written = run_to_end(builder.relock(engine, locks, args.refresh))
    say(f"Cohort {cohort.name}: wrote {count(len(written), 'lock')}, and {len(locks) - len(written)} were current.")
    if written and cohort.config.date and cohort.config.date >= datetime.datetime.now(datetime.UTC).date():
        say(f"Its last day, {cohort.config.date}, is not over, so the locks hold what has been released so far.")
    return 0


def build(args: Namespace) -> int:
    lab = Lab(find_root())
    cohort, evals = lab.select(args.cohort, args.suites, args.evals, args.filters)
    builder = Builder(cohort)
    wanted = {
        (suite, agent): load_agent(agent).packages
        for suite in map(lab.suite, dict.fromkeys(found.suite for found in evals))
        for agent in args.agents or [each.agent for each in suite.experiments.values()] or ["answer"]
    }
    builder.check(builder.locks_for([suite for suite, _ in wanted], wanted.values()))
    built = []
    with connected(args.start_engine) as engine:
        for (suite, agent), packages in wanted.items():
            image = run_to_end(builder.image(engine, suite, packages))
            built.append({"suite": suite.name, "agent": agent, "env_id": image.environment.env_id, "image": image.id})
    if args.json:
        show_json(built)
    else:
        show(table(list(built[0]), [list(row.values()) for row in built]))
    return 0
