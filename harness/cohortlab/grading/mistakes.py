"""Telling a bug in a grader from a failure of the work that it grades."""

import difflib
import dis
import os
import re
import tempfile
import traceback
import types
from collections.abc import Collection
from pathlib import Path

from cohortlab.gateway.wires.base import ToolCall

# What the work's output can be read as. Which of them it is may be up to the work.
DATA = (str, bytes, int, float, bool, list, tuple, set, dict, re.Match, ToolCall)
BAD_CALL = re.compile(
    r"[\w.<>]+\(\) (got an unexpected keyword|got multiple values|missing \d+ required|takes )"
    r"|'(?!NoneType')\w+' object is not callable"
    r"|(argument of type '|cannot unpack non-iterable |')(CommandResult|Response|Work|Client|\w*method|function)\b"
)


class GraderMistake(Exception):
    """The grader asks for something that cannot be done, or says something that has no one meaning."""

    def __init__(self, message: str, at: tuple[str, int] | None = None) -> None:
        super().__init__(message)
        self.at = at  # a file and a line, where the traceback would not show them


class AmbiguousCheck(GraderMistake, TypeError):
    """Checks were combined in a way that has no one meaning."""


def is_graders_fault(error: BaseException, code: str, lab: Path) -> bool:
    """Whether no work, however wrong, could have made a sound grader raise this. `code` is the grader's own."""
    match error:
        case UnboundLocalError():  # as after a loop over an empty output
            return False
        case GraderMistake() | NameError() | ImportError():
            return True
        case re.error(pattern=str(pattern)):  # the work may have written it
            return pattern in code or repr(pattern)[1:-1] in code
        case OSError(filename=str() | bytes() | os.PathLike() as name):  # a file on the host
            file = Path(os.fsdecode(name)).absolute()  # the work may have named it, or be unpacked around it
            is_unpacked = file.is_relative_to(tempfile.gettempdir()) and not file.is_relative_to(lab)
            return file.name in code and not is_unpacked
        case AttributeError(name=str(name), obj=owner):
            if owner is None or type(owner) in DATA:
                alike = [each for each in dir(owner) if abs(len(each) - len(name)) < 2]
                is_misspelt = difflib.get_close_matches(name, alike, cutoff=0.75)
                return bool(is_misspelt) and not any(hasattr(kind, name) for kind in DATA)
            return isinstance(owner, types.ModuleType | type) or type(owner).__module__.startswith("cohortlab.")
        case TypeError():
            return bool(BAD_CALL.match(str(error))) and not _spreads_arguments(error)
    return False


def _spreads_arguments(error: BaseException) -> bool:
    """`f(*row)` can get the wrong number of arguments from the work."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    return trace is not None and dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] == "CALL_FUNCTION_EX"


def last_line_in(error: BaseException, folders: Collection[Path]) -> traceback.FrameSummary | None:
    """The innermost line of the error's traceback that is in one of these folders."""
    if isinstance(error, GraderMistake) and error.at:
        frames = [traceback.FrameSummary(*error.at, "")]
    else:
        frames = traceback.extract_tb(error.__traceback__)
    return next((each for each in reversed(frames) if any(map(Path(each.filename).is_relative_to, folders))), None)
