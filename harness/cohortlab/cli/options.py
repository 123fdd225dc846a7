"""Kinds of option that several commands share."""

import argparse
import math
from collections.abc import Callable
from typing import TypeAlias, TypeVar

from cohortlab.errors import LabError

N = TypeVar("N", int, float)
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def command(commands: Commands, name: str, handler: str, summary: str) -> argparse.ArgumentParser:
    """`handler` is `module:function` in this package. It takes the parsed arguments and returns the exit code."""
    parser = commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
    )
    parser.set_defaults(handler=handler)
    return parser


def positive(kind: type[N]) -> Callable[[str], N]:
    def parse(text: str) -> N:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError("must be more than 0")
        return value

    parse.__name__ = "whole number" if kind is int else "number"
    return parse


def _names(text: str) -> list[str]:
    if not (names := [name.strip() for name in text.split(",") if name.strip()]):
        raise argparse.ArgumentTypeError("is empty")
    return names


def selector(parser: argparse.ArgumentParser, *flags: str, help: str) -> None:
    """It repeats, or takes commas."""
    name = flags[0].lstrip("-")
    parser.add_argument(
        *flags, dest=f"{name}s", metavar=name.upper(), type=_names, action="extend", default=[], help=help
    )


def eval_selectors(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cohort", help="default: the newest pinned one that covers the suites")
    selector(parser, "--suite", help="selectors repeat, or take commas")
    selector(parser, "--eval", "--story", help="an id, suite/id or alias; failing those, part of a path or category")
    parser.add_argument(
        "--where",
        dest="filters",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="only evals with this frontmatter",
    )


def _swap(text: str) -> str:
    from cohortlab.lab.origins import read_swap

    try:
        return read_swap(text)
    except LabError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def swap_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--with",
        dest="swaps",
        type=_swap,
        metavar="PACKAGE=SOURCE",
        action="append",
        default=[],
        help="swap a package for a folder, a wheel, a tarball, git+URL@REF or a version",
    )


def engine_options(parser: argparse.ArgumentParser, concurrency: bool = False) -> None:
    if concurrency:
        parser.add_argument("--concurrency", type=positive(int), metavar="N", help="default: what fits in the engine")
    parser.add_argument(
        "--start-engine", action="store_true", help="as root on Debian or Ubuntu, install and start Docker if need be"
    )


def json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
