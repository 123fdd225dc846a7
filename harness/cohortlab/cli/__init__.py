"""The command line. Each command imports what it needs when it runs, so that the quick ones stay quick."""

import io
import os
import pkgutil
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence

from cohortlab.cli.arguments import build_parser
from cohortlab.collector import uncollected
from cohortlab.errors import CohortlabError, disk_fault
from cohortlab.notices import say


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal that is not UTF-8
    args = build_parser().parse_args(argv)
    try:
        code = load_handler(args.handler)(args)
        sys.stdout.flush()
        return code
    except CohortlabError as error:
        say(f"cohortlab: {error}")
        return error.exit_code
    except KeyboardInterrupt:
        say("cohortlab: interrupted.")
        return 3
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141  # as if by SIGPIPE: the gates were never reached
    except Exception as error:
        if fault := disk_fault(error):
            say(f"cohortlab: {fault}. Make room, and run this again.")
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        return 3  # Python's own 1 would read as a failed gate


def load_handler(handler: str) -> Callable[[Namespace], int]:
    with uncollected():
        function: Callable[[Namespace], int] = pkgutil.resolve_name(f"cohortlab.cli.{handler}")
    return function
