"""What the value that a functional check returns says about the work.

None is the hard case. A function that only asserts gives it on success, and `re.search` gives it on failure. So where
a check may return a value, its calls are watched to see where a None came from.
"""

import ast
import dis
import enum
import functools
import inspect
import linecache
import re
import reprlib
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from cohortlab.grading.checks import Check
from cohortlab.grading.http import Client
from cohortlab.grading.mistakes import GraderMistake
from cohortlab.grading.work import Work
from cohortlab.sandbox.container import Result

ADVICE = "A check asserts, or returns True or False."
TRUTH_FUNCTIONS = ("bool", "all", "any", "exists", "search", "match", "fullmatch", "startswith", "endswith", "isclose")
CONSTANTS = ("LOAD_CONST", "RETURN_CONST", "LOAD_COMMON_CONSTANT")


class Origin(enum.Enum):
    """Where a None came from."""

    NO_VALUE = "a function ended without a value"
    NO_MATCH = "a regular expression did not match"
    NO_ANSWER = "it ends without a verdict here, though it returns one elsewhere"
    UNKNOWN = "it returned None, which may mean that nothing went wrong or that nothing was found"


def require_a_pass(check: Callable[..., object], work: Work, *args: object) -> None:
    """Run it. Raises what it raises, AssertionError if it returns a failure, and GraderMistake if it is unclear."""
    if inspect.isfunction(check) and not _returns_values(check.__code__):
        check(work, *args)
        return
    watch = _Watch(getattr(inspect.unwrap(check), "__code__", None))
    sys.setprofile(watch.note)
    try:
        value = check(work, *args)
    finally:
        sys.setprofile(None)
    if value is None:
        assert watch.origin is not Origin.NO_MATCH, "the check returned no match"
        if watch.origin is not Origin.NO_VALUE:
            raise GraderMistake(f"{watch.origin.value}. {ADVICE}", watch.at)
    elif type(value).__name__ in ("bool", "bool_"):  # NumPy has its own
        assert value, "the check returned False"
    elif doubt := _doubt(value, is_shared=hasattr(check, "remembers")):
        if inspect.iscoroutine(value):
            value.close()
        raise GraderMistake(f"it returned {doubt}. {ADVICE}", watch.at)


def _doubt(value: object, is_shared: bool) -> str | None:
    """Why a value is no verdict. What a @once helper returns is for the checks that share it, and need not be one."""
    if isinstance(value, Result):
        return None if value.checked else "a command's result without `.check()`"
    if inspect.isawaitable(value) or inspect.isgenerator(value):
        return f"a {type(value).__name__}, whose body never ran"
    if isinstance(value, tuple) and value and isinstance(value[0], bool):
        return "a tuple. Write `assert ok, why`"
    is_data = is_shared and not isinstance(value, int | Check)
    return None if is_data or isinstance(value, re.Match | Client) else f"{reprlib.repr(value)}, which is no verdict"


class _Watch:
    """Follows a None from where it was made, through each `return`, up to the check."""

    def __init__(self, check: types.CodeType | None) -> None:
        self.origin = Origin.UNKNOWN
        self.at: tuple[str, int] | None = None
        self._check = check
        self._seen: dict[types.FrameType | None, Origin] = {}

    def note(self, frame: types.FrameType, event: str, value: Any) -> None:
        if event == "c_return" and isinstance(getattr(value, "__self__", None), re.Pattern):
            self._seen[frame] = Origin.NO_MATCH
        if event != "return":
            return
        origin, caller, code = self._seen.pop(frame, Origin.UNKNOWN), frame.f_back, frame.f_code
        is_outermost = caller is not None and caller.f_code is require_a_pass.__code__
        matters = value is None and (is_outermost or code is self._check or _is_returning(caller))
        if matters and frame.f_lasti in _bare_returns(code):
            origin = Origin.NO_VALUE
            if _returns_values(code) and frame.f_lineno in _lines(code.co_filename).unanswered:
                origin = Origin.NO_ANSWER
        if code is self._check or (is_outermost and not self.at):  # a decorator's wrapper only hands the value on
            self.origin, self.at = origin, (code.co_filename, frame.f_lineno)
        elif value is None and (matters or origin is Origin.NO_MATCH):
            self._seen[caller] = origin


@functools.cache
def _returns(code: types.CodeType) -> dict[int, object]:
    """By offset, the constant that each return instruction gives, or `...` for one that gives something else."""
    steps, found = list(dis.get_instructions(code)), {}
    for before, step in zip([steps[0], *steps], steps, strict=False):
        if step.opname.startswith("RETURN_"):
            source = step if step.opname in CONSTANTS or step.is_jump_target else before
            found[step.offset] = source.argval if source.opname in CONSTANTS else ...
    return found


def _bare_returns(code: types.CodeType) -> list[int]:
    return [offset for offset, constant in _returns(code).items() if constant is None]


def _returns_values(code: types.CodeType) -> bool:
    return any(constant is not None for constant in _returns(code).values())


def _is_returning(frame: types.FrameType | None) -> bool:
    """Whether the call that it is making is part of a `return`."""
    return (
        frame is not None
        and _returns_values(frame.f_code)
        and frame.f_lineno in _lines(frame.f_code.co_filename).returning
    )


class _Lines(NamedTuple):
    returning: set[int]  # those of a `return` or a lambda
    unanswered: set[int]  # those at which a function can only end if it has missed the `return` of its verdict


@functools.cache
def _lines(file: str) -> _Lines:
    found = _Lines(set(), set())
    for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
        if isinstance(node, ast.Return | ast.Lambda):
            found.returning.update(_span(node))
        elif isinstance(node, ast.FunctionDef) and any(map(_returns_a_truth, ast.walk(node))):
            inside = list(ast.walk(last := node.body[-1]))
            checking = {line for each in inside if isinstance(each, ast.stmt) and _checks(each) for line in _span(each)}
            if not checking or any(map(_returns_a_truth, inside)):
                found.unanswered.update(set(_span(last)) - checking)
    return found


def _returns_a_truth(node: ast.AST) -> bool:
    """Whether it can say that the work is right. A function that only ever returns False passes by ending."""
    match node:
        case ast.Return(value=ast.Constant(value=constant)):
            return constant is True
        case ast.Return(value=ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name))):
            return name in TRUTH_FUNCTIONS
    return isinstance(node, ast.Return) and node.value is not None


def _checks(statement: ast.stmt) -> bool:
    """Whether it may be there to raise on wrong work."""
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Name(id="print"))):
            return False
        case ast.Expr(value=ast.Call()) | ast.Return(value=ast.Call()) | ast.Assert():
            return not _returns_a_truth(statement)
        case ast.If(body=[ast.Raise() | ast.Return(value=ast.Constant(value=False))], orelse=[]):
            return True
    return False


def _span(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)
