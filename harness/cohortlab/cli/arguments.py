"""The commands and their options."""

import argparse

from cohortlab.cli.cluster_arguments import add_cluster_options
from cohortlab.cli.export_arguments import add_export_command
from cohortlab.cli.gates import add_gate_options
from cohortlab.cli.history_arguments import add_history_commands
from cohortlab.cli.options import (
    Commands,
    command,
    engine_options,
    eval_selectors,
    json_option,
    positive,
    selector,
    swap_option,
)
from cohortlab.cli.publishing_arguments import add_publishing_commands


class Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        import importlib.metadata

        print(f"cohortlab {importlib.metadata.version('cohortlab')}")
        parser.exit()


class OneCommand(argparse.Action):
    """An empty one would leave the suite's agents to run, and spend. A second would hide the first."""

    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, text: object, *_: object) -> None:
        if not str(text).strip():
            raise argparse.ArgumentError(self, "is empty")
        if args.command not in (None, text):
            raise argparse.ArgumentError(self, "is given twice. To compare commands, make each an experiment")
        args.command = text


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cohortlab",
        description="Measure whether coding agents write working code with your SDK.",
        epilog="Exit codes: 0 done, whatever the pass rate; 1 a gate or the canary failed; 2 bad usage or lab files; "
        "3 incomplete.",
    )
    parser.add_argument("--version", action=Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_lab_commands(commands)
    _add_run_commands(commands)
    add_history_commands(commands)
    add_export_command(commands)
    add_publishing_commands(commands)
    return parser


def _add_lab_commands(commands: Commands) -> None:
    init = command(commands, "init", "lab:init", "make a new lab, ready to run")
    init.add_argument("folder", metavar="DIR")

    new = command(commands, "new", "new:new", "add a suite for a package, or an eval to a suite")
    new.add_argument("name", metavar="SUITE[/ID]")
    new.add_argument(
        "--package", metavar="SPEC", help="a folder, a wheel, a tarball, git+URL@REF, a Python requirement, or npm:SPEC"
    )
    new.add_argument(
        "--index", metavar="URL", help="the package's own index; its password is read from <SUITE>_INDEX_TOKEN"
    )
    new.add_argument("--username", metavar="NAME", help="for --index; without one, the password is sent as a token")
    engine_options(new)

    listing = command(commands, "list", "lab:list_lab", "show the lab's suites, evals and cohorts")
    selector(listing, "--suite", help="only these suites")
    json_option(listing)

    schema = command(
        commands, "schema", "schema:schema", "print a lab file's JSON Schema, or the reference of all keys"
    )
    schema.add_argument("name", nargs="?", choices=("suite", "cohort", "frontmatter", "expect", "presets", "reference"))
    schema.add_argument("--out", metavar="DIR", help="write every schema there")

    lock = command(
        commands, "lock", "environments:lock", "write a cohort's locks; a new week's name makes a new cohort"
    )
    lock.add_argument("cohort", metavar="COHORT", help="such as 2027w01")
    selector(lock, "--suite", help="only these suites' locks, and no agent's")
    lock.add_argument("--refresh", action="store_true", help="also resolve the locks that are current")
    engine_options(lock)

    build = command(commands, "build", "environments:build", "build a cohort's images ahead of a run")
    eval_selectors(build)
    selector(build, "--agent", help="default: those of the suites' experiments")
    engine_options(build)
    json_option(build)


def _add_selection(parser: argparse.ArgumentParser) -> None:
    """The fields of running.selection.Selection."""
    eval_selectors(parser)
    selector(parser, "--experiment", help="from suite.toml")
    selector(parser, "--agent", help="filters the experiments, or makes one up; beside --experiment, overrides it")
    selector(parser, "--model", help="likewise")
    selector(parser, "--context", help="default: the matrix's, the experiment's, or cold; NAME@REF is from git")
    swap_option(parser)
    parser.add_argument("--mcp", action="store_true", help="the same as --context mcp")
    parser.add_argument("--spike", action="store_true", help="run what the suite's [spike] names")
    parser.add_argument(
        "--command", action=OneCommand, metavar="SHELL", help="for --agent command: gets the prompt on stdin"
    )
    parser.add_argument(
        "--reps",
        "--runs",
        type=positive(int),
        metavar="N",
        help="trials in each cell; default 3, or 20 with --until-decided",
    )
    parser.add_argument(
        "--timeout", type=positive(float), metavar="SECONDS", help="for each agent; default: the suite's"
    )
    parser.add_argument("--baseline", metavar="CONTEXT", help="what lift is measured against; default: cold")
    parser.add_argument("--until-decided", action="store_true", help="stop once the lift is settled; --reps is the cap")
    parser.add_argument("--rehearse", action="store_true", help="real agents, a scripted model: no key and no spend")
    _add_spending(parser)


def _add_spending(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--budget", type=positive(float), metavar="USD", help="for the whole run; default: the cohort's"
    )
    parser.add_argument("--judge-model", metavar="MODEL", help="for judged checks")


def _add_run_commands(commands: Commands) -> None:
    run = command(commands, "run", "run:run", "run trials, and print the scorecard")
    _add_selection(run)
    run.add_argument("--run", metavar="NAME", help="name the run")
    run.add_argument("--skip-existing", action="store_true", help="finish the named run, or add reps to it")
    run.add_argument("--dry-run", action="store_true", help="print the plan and an estimate of its cost, and stop")
    run.add_argument(
        "--debug", action="store_true", help="keep a readable debug.md, and every request, with each trial"
    )
    add_cluster_options(run)
    add_gate_options(run)

    doctor = command(commands, "doctor", "doctor:doctor", "check all that a run with these options needs")
    _add_selection(doctor)

    canary = command(commands, "canary", "canary:canary", "prove the graders on their right and wrong answers")
    eval_selectors(canary)
    swap_option(canary)
    canary.add_argument("--fresh", action="store_true", help="also run what is unchanged since it last passed")

    regrade = command(commands, "regrade", "regrade:regrade", "apply today's graders to a run's saved work")
    regrade.add_argument("source", metavar="RUN")
    regrade.add_argument("--cohort", help="replay the work on another cohort")
    regrade.add_argument("--run", metavar="NAME", help="name the new run")
    swap_option(regrade)
    _add_spending(regrade)

    shell = command(
        commands, "shell", "shell:shell", "open an eval's starting state, or a trial's work, in its container"
    )
    shell.add_argument("target", metavar="EVAL_OR_TRIAL", help="an eval, or a trial's id or folder")
    shell.add_argument("--cohort", help="default: a trial's own, or the newest pinned one that covers the suite")
    shell.add_argument("-c", "--command", metavar="SHELL", help="run this, and exit with its code")
    swap_option(shell)
    engine_options(shell)

    for parser in (run, doctor, canary, regrade):
        engine_options(parser, concurrency=True)
        json_option(parser)
