"""The kinds of check."""

import contextlib
import dataclasses
import fnmatch
import functools
import inspect
import os
import re
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from cohortlab.grading.evidence import SCOPES, Evidence, Scope
from cohortlab.grading.mistakes import AmbiguousCheck, GraderMistake
from cohortlab.grading.work import Work

OURS = (os.path.dirname(__file__), dataclasses.__file__, "<string>")  # frames that only carry out a grader's order


@dataclass
class Made:
    """Where a check was made, while a grader loaded."""

    check: weakref.ref[Check]
    maker: str  # the file of the code that made it
    module: str  # the file that was loading
    line: int  # in that file
    combined: bool = False  # it went into another check


_made: ContextVar[dict[weakref.ref[Check], Made]] = ContextVar("made")


@contextlib.contextmanager
def made_checks() -> Iterator[list[Made]]:
    """Afterwards the list has each check that was made meanwhile."""
    made: list[Made] = []
    token = _made.set({})
    try:
        yield made
        made += _made.get().values()
    finally:
        _made.reset(token)


@dataclass(frozen=True, kw_only=True, eq=False)
class Check:
    """One named test of the work. A grader keeps each in a module-level variable, whose name is the check's."""

    kind: ClassVar[str]
    required: bool = True
    place: str = field(init=False, default="")  # the file and the line that made it

    def __post_init__(self) -> None:
        frame: Any = inspect.currentframe()
        while frame.f_back and frame.f_code.co_filename.startswith(OURS):
            frame = frame.f_back
        maker = frame.f_code.co_filename
        while frame.f_back and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        object.__setattr__(self, "place", f"{frame.f_code.co_filename}, line {frame.f_lineno}")
        _made.get({})[weakref.ref(self)] = Made(weakref.ref(self), maker, frame.f_code.co_filename, frame.f_lineno)

    def __bool__(self) -> bool:
        raise AmbiguousCheck(
            "a check has no truth of its own. Give it a module-level variable, and combine static ones with ~, & and |"
        )

    def _changed(self, **changes: Any) -> Self:
        self._note_use()
        return dataclasses.replace(self, **changes)

    def _note_use(self) -> None:
        if made := _made.get({}).get(weakref.ref(self)):
            made.combined = True


@dataclass(frozen=True, kw_only=True, eq=False)
class StaticCheck(Check):
    """It reads what the agent wrote, and runs nothing. For a new sort, write a function here that returns one."""

    kind = "static"
    test: Callable[[Evidence], bool]
    looks_for: str
    negated: bool = False

    def passes(self, evidence: Evidence) -> bool:
        return self.test(evidence) != self.negated

    @property
    def complaint(self) -> str:
        return f"{'found' if self.negated else 'did not find'} {self.looks_for}"

    def __invert__(self) -> StaticCheck:
        return self._changed(negated=not self.negated)

    def __and__(self, other: StaticCheck) -> StaticCheck:
        return self._with(other, all, "and")

    def __or__(self, other: StaticCheck) -> StaticCheck:
        return self._with(other, any, "or")

    def _with(self, other: StaticCheck, combine: Callable[..., bool], word: str) -> StaticCheck:
        if not isinstance(other, StaticCheck):
            raise TypeError("& and | combine static checks alone; give any other check a variable of its own")
        if self.required != other.required:
            raise AmbiguousCheck("one side is advisory and the other is not. Make both advisory, or neither")
        other._note_use()
        return self._changed(
            test=lambda seen: combine(check.passes(seen) for check in (self, other)),
            looks_for=f"{self} {word} {other}",
            negated=False,
        )

    def __str__(self) -> str:
        return f"({'no ' * self.negated}{self.looks_for})"


@dataclass(frozen=True, kw_only=True, eq=False)
class FunctionalCheck(Check):
    kind = "functional"
    run: Callable[[Work], object]


@dataclass(frozen=True, kw_only=True, eq=False)
class JudgedCheck(Check):
    kind = "judged"
    question: str
    rubric: str | None

    def text(self, rubrics: Mapping[str, str]) -> str:
        return "\n".join(filter(None, (self.question, rubrics.get(self.rubric or ""))))


def advisory[C: Check](check: C) -> C:
    """Counts in the score, but cannot fail the trial."""
    if not isinstance(check, Check):
        raise TypeError("advisory takes a check; as a decorator, it goes above @functional")
    return check._changed(required=False)


def functional(run: Callable[[Work], object]) -> FunctionalCheck:
    """Acts on the agent's work in a fresh container. It fails by raising an exception, or by returning False."""
    if inspect.iscoroutinefunction(run) or inspect.isgeneratorfunction(run):
        raise TypeError("a functional check is a plain function: with `async` or `yield` its body would never run")
    return FunctionalCheck(run=run)


def judge(question: str = "", *, rubric: str | None = None) -> JudgedCheck:
    """Passes if the judge answers yes. `rubric` names a text in the suite's [judge.rubrics], which is added to it."""
    if not (question or rubric):
        raise ValueError("give a question or a rubric")
    return JudgedCheck(question=question, rubric=rubric)


def called(tool: str) -> StaticCheck:
    """The agent made a call that did not fail, to a tool named like this: `server/tool` for MCP; `*` is a wildcard."""

    def test(seen: Evidence) -> bool:
        return any(
            fnmatch.fnmatchcase(use.mcp or use.name, tool) for use in seen.transcript.tool_calls if not use.failed
        )

    return StaticCheck(test=test, looks_for=f"a call to {tool}")


def once[T](helper: Callable[[Work], T]) -> Callable[[Work], T]:
    """Set-up that several checks share. Its result, or its exception, is remembered for the trial."""

    @functools.wraps(helper)
    def remembered(work: Work) -> T:
        if helper not in work.memory:
            try:
                work.memory[helper] = (helper(work), None)
            except Exception as error:
                work.memory[helper] = (None, error)
        result, raised = work.memory[helper]
        if raised:
            raise raised
        if result is None:  # as a function that has no value, for a check that returns this call
            return None  # type: ignore[return-value]
        return result  # type: ignore[no-any-return]

    remembered.remembers = True  # type: ignore[attr-defined]
    return remembered


@dataclass(frozen=True)
class Seeded[T]:
    helper: Callable[[Work], T]

    def __call__(self, work: Work) -> T:
        if self not in work.seeded:
            if work.restored:
                raise GraderMistake("a @seeded function must be a module-level name in grader.py")
            work.seeded[self] = self.helper(work)
        seen: T = work.seeded[self]
        return seen


def seeded[T](helper: Callable[[Work], T]) -> Seeded[T]:
    """Runs on freshly seeded services, without the agent's state. In a check it gives what it saw."""
    return Seeded(helper)


def matches(pattern: str | re.Pattern[str], *, case: bool = False, on: Scope = "code") -> StaticCheck:
    """A regular expression, in which ^ and $ match at each line."""
    compiled = _compile(pattern, case)
    return _search(any, [compiled], f"/{compiled.pattern}/", on)


def contains(text: str, *, case: bool = False, on: Scope = "code") -> StaticCheck:
    """The text is in what the agent wrote. `on` is `files`, `commands`, `reply`, or `code` for the first two."""
    return contains_all(text, case=case, on=on)


def contains_any(*texts: str, case: bool = False, on: Scope = "code") -> StaticCheck:
    """As `contains`, for at least one of the texts."""
    return _search(any, [_compile(re.escape(text), case) for text in texts], " or ".join(map(repr, texts)), on)


def contains_all(*texts: str, case: bool = False, on: Scope = "code") -> StaticCheck:
    """As `contains`, for each of the texts."""
    return _search(all, [_compile(re.escape(text), case) for text in texts], " and ".join(map(repr, texts)), on)


def file_exists(glob: str) -> StaticCheck:
    """The agent made or changed a file whose path matches. A `*` spans folders."""
    return StaticCheck(test=lambda seen: bool(seen.named(glob)), looks_for=f"a written file {glob}")


def file_matches(glob: str, pattern: str | re.Pattern[str], *, case: bool = False) -> StaticCheck:
    """In what the agent added to these files. Comments are left out, but a prose file that is named here is read."""
    compiled = _compile(pattern, case)
    return StaticCheck(
        test=lambda seen: any(map(compiled.search, seen.added_to(glob))),
        looks_for=f"/{compiled.pattern}/ in what was written to {glob}",
    )


def file_contains(glob: str, text: str, *, case: bool = False) -> StaticCheck:
    """As `file_matches`, for a plain text."""
    check = file_matches(glob, re.escape(text), case=case)
    return check._changed(looks_for=f"{text!r} in what was written to {glob}")


def _compile(pattern: str | re.Pattern[str], case: bool) -> re.Pattern[str]:
    if not pattern:
        raise ValueError("an empty text is found everywhere")
    return pattern if isinstance(pattern, re.Pattern) else re.compile(pattern, re.MULTILINE | (0 if case else re.I))


def _search(combine: Callable[..., bool], patterns: list[re.Pattern[str]], what: str, on: Scope) -> StaticCheck:
    if on not in SCOPES:
        raise ValueError(f"`on` must be one of {', '.join(SCOPES)}")
    if not patterns:
        raise ValueError("give at least one text")
    return StaticCheck(
        test=lambda seen: combine(pattern.search(seen.text(on)) for pattern in patterns),
        looks_for=f"{what} in {SCOPES[on]}",
    )
