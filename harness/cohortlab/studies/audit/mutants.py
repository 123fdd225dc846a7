"""The mutants of a right answer: each is that answer with one small edit."""

import bisect
import difflib
import functools
import itertools
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from cohortlab.files import File, digest
from cohortlab.grading.evidence import GENERATED
from cohortlab.lab.evals import Answer, Eval
from cohortlab.studies.audit.code import language_of
from cohortlab.studies.audit.edits import Edit
from cohortlab.studies.audit.sql import is_sql, only_reads, sql_edits

MAX_SOURCE_BYTES = 200_000  # a larger file was generated, or is data
MAX_DIFF_LINES, MAX_DIFF_WIDTH, MARGIN = 4, 110, 40  # of each side


@dataclass(frozen=True)
class Source:
    """A piece of code in an answer."""

    place: str
    file: str  # whose ending gives its language
    text: bytes
    given: bytes  # the starting file that it replaces
    put: Callable[[bytes], Answer]  # the answer, with other code in its place


@dataclass(frozen=True)
class Mutant:
    id: str  # it lasts for as long as its line stays as it is
    source: Source
    edit: Edit
    line: int

    @property
    def answer(self) -> Answer:
        text, code = self.edit.applied(self.source.text), language_of(self.source.file)
        first = code.unchecked if code and not text.startswith(b"#!") else b""
        return replace(self.source.put(first + text), name=f"mutant_{self.id}")

    @property
    def parses(self) -> bool:
        code = language_of(self.source.file)
        return not code or code.parses(self.edit.applied(self.source.text)) or not code.parses(self.source.text)

    @property
    def diff(self) -> str:
        sides = (self.source.text, self.edit.applied(self.source.text))
        old, new = (each.decode(errors="replace").splitlines() for each in sides)
        hunks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        changed = [(old[a:b], new[c:d]) for tag, a, b, c, d in hunks if tag != "equal"]
        rows = [
            (sign, line)
            for hunk in changed[:2]
            for sign, lines in zip("-+", hunk, strict=True)
            for line in lines[:MAX_DIFF_LINES] + ["..."] * (len(lines) > MAX_DIFF_LINES)
            if line.strip()
        ]
        column = self.edit.start - self.source.text.rfind(b"\n", 0, self.edit.start) - 1
        is_wide = any(len(line.strip()) > MAX_DIFF_WIDTH for _, line in rows)  # as a call's SQL is, on its one line
        is_long = is_wide and len(rows) <= 2 and column > MAX_DIFF_WIDTH - MARGIN
        lines = [f"...{line[column - MARGIN :]}" if is_long else line for _, line in rows]
        lines = textwrap.dedent("\n".join(lines)).split("\n")
        cut = (line[:MAX_DIFF_WIDTH] + "..." * (len(line) > MAX_DIFF_WIDTH) for line in lines)
        return "\n".join(f"{sign} {line}".rstrip() for (sign, _), line in zip(rows, cut, strict=False))


def mutants_of(eval_: Eval, answer: Answer, seed: int = 0) -> list[Mutant]:
    """All of them, in the order that the seed gives. An edit elsewhere in the answer leaves that order as it is."""
    found: list[Mutant] = []
    for source in _sources(eval_, answer):
        code, lines = language_of(source.file), source.text.splitlines(keepends=True)
        starts, own = [0, *itertools.accumulate(map(len, lines))], _new_lines(source)
        edits = (code.edits if code else sql_edits)(source.text, eval_.prompt)
        seen: Counter[str] = Counter()
        for edit in {edit[1:]: edit for edit in edits}.values():
            first, last = (bisect.bisect(starts, at) - 1 for at in (edit.start, edit.end - 1))
            if not own.isdisjoint(range(first, last + 1)):
                parts = (lines[first], source.text[edit.start : edit.end], edit.text)
                seen[content := digest(source.place, [b" ".join(part.split()) for part in parts])] += 1
                found.append(Mutant(digest(content, seen[content])[:8], source, edit, first + 1))
    return sorted(found, key=lambda mutant: digest(seed, mutant.id))


def _new_lines(source: Source) -> set[int]:
    """What the starting file had already is not the answer's work."""
    old, new = ([line.strip() for line in text.splitlines()] for text in (source.given, source.text))
    kept = difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return set(range(len(new))) - {line for _, start, size in kept for line in range(start, start + size)}


def _sources(eval_: Eval, answer: Answer) -> Iterator[Source]:
    def with_file(path: str, text: bytes) -> Answer:
        return replace(answer, files={**answer.files, path: answer.files[path]._replace(data=text)})

    def with_argument(number: int, keys: tuple[Any, ...], text: bytes) -> Answer:
        calls = [call.model_copy(deep=True) for call in answer.calls]
        functools.reduce(lambda value, key: value[key], keys[:-1], calls[number].arguments)[keys[-1]] = text.decode()
        return replace(answer, calls=tuple(calls))

    for path, file in answer.files.items():
        if _is_code(path, file.data) and not file.link:
            given = eval_.start.get(path, File(b"")).data
            yield Source(path, path, file.data, given, functools.partial(with_file, path))
    for number, call in enumerate(answer.calls):
        for keys, name, text in _code_in(call.arguments):
            place = f"calls.json, call {number + 1}, {name or keys[-1]}"
            yield Source(place, name or "call.sql", text, b"", functools.partial(with_argument, number, keys))


def _code_in(value: Any, keys: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], str, bytes]]:
    """In a tool's arguments: SQL that changes something, and the `content` beside a file's `name` or `path`."""
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(each, dict | list):
            yield from _code_in(each, (*keys, key))
        elif isinstance(each, str) and len(text := each.encode(errors="replace")) <= MAX_SOURCE_BYTES:
            if key == "content" and _is_code(name := str(value.get("name") or value.get("path")), text):
                yield (*keys, key), name, text
            elif (key in ("query", "sql") or is_sql(text)) and not only_reads(text):
                yield (*keys, key), "", text


def _is_code(path: str, text: bytes) -> bool:
    is_known = language_of(path) is not None or path.lower().endswith(".sql")
    return is_known and len(text) <= MAX_SOURCE_BYTES and GENERATED.isdisjoint(path.split("/"))
