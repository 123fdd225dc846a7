"""The command line: arguments in, text out, and an exit code. Lab does the work."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from cohortlab.cli.parser import parse
from cohortlab.collector import uncollected
from cohortlab.errors import CohortlabError, disk_fault


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal that is not UTF-8
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # looking for them reads every package's metadata
    command, keywords, form = parse(sys.argv[1:] if argv is None else argv)
    try:
        with uncollected():
            from cohortlab.cli.output import carry_out

            code = carry_out(command, keywords, form)
            gc.freeze()  # or it would all be searched once more, just before the process ends
        sys.stdout.flush()
        return code
    except CohortlabError as error:
        _complain(str(error))
        return error.exit_code
    except KeyboardInterrupt:
        _complain("interrupted.")
        return 3
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141  # as if by SIGPIPE: the gates were never reached
    except Exception as error:
        if fault := disk_fault(error):
            _complain(f"{fault}. Make room, and run this again.")
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        return 3  # Python's own 1 would read as a failed gate


def _complain(problem: str) -> None:
    from cohortlab.text import printable

    print(f"cohortlab: {printable(problem)}", file=sys.stderr)
