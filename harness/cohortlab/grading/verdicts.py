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
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from cohortlab.grading.checks import Check
from cohortlab.grading.http import Client
from cohortlab.grading.mistakes import GraderMistake
from cohortlab.grading.work import CommandResult, Work

ADVICE = "A check asserts, or returns True or False."
REPORTS = re.compile(r"print$|(log|logger|logging|warnings|time)\.")  # calls that check nothing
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
    if isinstance(value, CommandResult):
        return None if value.is_checked else "a command's result without `.check()`"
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
            origin = Origin.NO_ANSWER if _may_miss_its_verdict(frame) else Origin.NO_VALUE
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
        frame is not None and _returns_values(frame.f_code) and frame.f_lineno in _syntax(frame.f_code.co_filename)[0]
    )


@functools.cache
def _syntax(file: str) -> tuple[set[int], dict[int, ast.FunctionDef]]:
    """The lines that belong to a `return` or a lambda, and the functions by their first line."""
    nodes = list(ast.walk(ast.parse("".join(linecache.getlines(file)))))
    returning = [node for node in nodes if isinstance(node, ast.Return | ast.Lambda)]
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    return (
        {line for node in returning for line in range(node.lineno, (node.end_lineno or 0) + 1)},
        {min([node.lineno, *(each.lineno for each in node.decorator_list)]): node for node in functions},
    )


def _may_miss_its_verdict(frame: types.FrameType) -> bool:
    """Whether a function of the lab's returns that the work is right on some paths, and can leave on one unchecked."""
    code = frame.f_code
    if not _returns_values(code) or code.co_filename.startswith((sys.prefix, sys.base_prefix)):
        return False
    if not (function := _syntax(code.co_filename)[1].get(code.co_firstlineno)):
        return False

    def is_verdict(value: ast.expr | None) -> bool:
        match value:
            case None | ast.Constant(value=None | False) | ast.Call(func=ast.Attribute(attr="check")):
                return False
            case ast.Call(func=ast.Name(id=name)) if inspect.isfunction(helper := frame.f_globals.get(name)):
                return _returns_values(inspect.unwrap(helper).__code__)
        return True

    def ends_checked(block: list[ast.stmt]) -> bool:
        match block[-1] if block else None:
            case ast.Assert() | ast.Raise() | ast.Return():
                return True
            case ast.Expr(value=ast.Call(func=called)):
                return not REPORTS.match(ast.unparse(called))
            case ast.With(body=body) | ast.For(body=body, orelse=[]) | ast.While(body=body, orelse=[]):
                return ends_checked(body)
            case ast.For(orelse=body) | ast.While(orelse=body):
                return ends_checked(body)
            case ast.Try(body=body, orelse=orelse, handlers=handlers):
                return ends_checked(body + orelse) and all(ends_checked(each.body) for each in handlers)
            case ast.If(body=body, orelse=orelse):  # a branch may do nothing, unless the other holds a verdict
                ends = [ends_checked(body), ends_checked(orelse)]
                return all(ends) or (any(ends) and not any(map(is_verdict, _returned([*body, *orelse]))))
        return False

    values = list(_returned(function.body))
    says_none = any(value is None or (isinstance(value, ast.Constant) and value.value is None) for value in values)
    return any(map(is_verdict, values)) and (says_none or not ends_checked(function.body))


def _returned(nodes: Iterable[ast.AST]) -> Iterator[ast.expr | None]:
    """What each `return` gives, apart from those of inner functions."""
    for node in nodes:
        if isinstance(node, ast.Return):
            yield from (node.value.body, node.value.orelse) if isinstance(node.value, ast.IfExp) else (node.value,)
        elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _returned(ast.iter_child_nodes(node))
