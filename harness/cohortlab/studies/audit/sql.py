"""Mutating SQL of any dialect, on the tree that sqlparse makes of it."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlparse
from sqlparse import tokens
from sqlparse.sql import Parenthesis

from cohortlab.studies.audit.edits import BOUNDARIES, Edit, Kind, is_asked_for, other_number, other_text

VERBS = {"SELECT", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER", "DROP", "GRANT", "REVOKE"}
CLAUSES = {"FROM", "INTO", "SET", "TABLE", "ON", "VIEW", "FUNCTION", "EXTENSION"}
JOINS = {"JOIN", "LEFT", "RIGHT", "FULL", "INNER", "CROSS"}
ENDS_A_CONDITION = JOINS | {"WHERE", "GROUP", "HAVING", "QUALIFY", "WINDOW", "ORDER", "LIMIT", "OFFSET", "FOR", "ON"}
ENDS_A_CONDITION |= {"UNION", "EXCEPT", "INTERSECT", "RETURNING", "THEN", "DO", "WITH", "LOOP"}
SWAPS: dict[tuple[str, ...], tuple[Kind, str]] = {
    **{(old,): (Kind.OPERATOR, new) for old, new in BOUNDARIES.items()},
    ("+",): (Kind.OPERATOR, "-"),
    ("-",): (Kind.OPERATOR, "+"),
    ("DESC",): (Kind.OPERATOR, "asc"),
    ("ASC",): (Kind.OPERATOR, "desc"),
    ("LEFT", "JOIN"): (Kind.OPERATOR, "join"),
    ("TRUE",): (Kind.CONSTANT, "false"),
    ("FALSE",): (Kind.CONSTANT, "true"),
    ("DISTINCT",): (Kind.PART, ""),
    ("UNIQUE", "INDEX"): (Kind.GUARD, "index"),
    ("ENABLE", "ROW"): (Kind.POLICY, "disable row"),
    ("SECURITY", "INVOKER"): (Kind.POLICY, "security definer"),
    ("SECURITY", "DEFINER"): (Kind.PART, ""),
}


@dataclass(frozen=True)
class Item:
    """A word, a sign or a literal, or a pair of brackets with the items between them."""

    text: str
    start: int
    kind: Any = None
    inside: Sequence[Item] = ()

    @property
    def word(self) -> str:
        return self.text.upper()

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def is_sql(text: bytes) -> bool:
    """Of a string in a program. Prose starts with one capital, as in `Select the best from these`."""
    first = next(iter(text.split(None, 1)), b"").decode("latin-1")
    return first.upper() in VERBS and not first.istitle() and bool(CLAUSES & set(_words(_parse(text))))


def only_reads(text: bytes) -> bool:
    """Whether it is one plain query of a table. Without a table, a SELECT is there to call a function."""
    statements = [_words(each) for each in _split(_parse(text), {";"})]
    return len(statements) == 1 and statements[0][0] == "SELECT" and "FROM" in statements[0]


def sql_edits(source: bytes, prompt: str) -> Iterator[Edit]:
    statements = _split(_parse(source), {";"})
    for statement in statements:
        body = list(itertools.dropwhile(lambda item: item.word == "BEGIN", statement))
        words = _words(body)
        is_needed = words[:2] == ["CREATE", "TABLE"]  # by the statements after it
        if len(statements) > 1 and words and words[0] in VERBS | {"PERFORM", "SET"} and not is_needed:
            yield Edit(Kind.STATEMENT, body[0].start, body[-1].end + (source[body[-1].end :][:1] == b";"), b"")
        yield from _opened(body)
        yield from _edits(body, prompt, Kind.POLICY if "POLICY" in words[:2] else Kind.GUARD)


def _opened(statement: Sequence[Item]) -> Iterator[Edit]:
    """For more commands, or more roles."""
    words = _words(statement)
    if words[:1] == ["GRANT"] and "ON" in words[2:] and words[1] not in ("ALL", "EXECUTE"):  # a function has no other
        yield _edit(Kind.POLICY, statement[1 : words.index("ON")], "all")
    if words[:2] == ["CREATE", "POLICY"] and "FOR" in words[:-1] and words[at := words.index("FOR") + 1] != "ALL":
        yield _edit(Kind.POLICY, statement[at : at + 1], "all")
    if (words[:1] == ["GRANT"] or "POLICY" in words[:2]) and "TO" in words:
        roles = _until(statement[words.index("TO") + 1 :], {"USING", "WITH"})
        if roles and "PUBLIC" not in _words(roles):
            yield _edit(Kind.POLICY, roles, "public")


def _edits(items: Sequence[Item], prompt: str, opening: Kind) -> Iterator[Edit]:
    words = ["", *_words(items)]
    for at, item in enumerate(items):
        before, pair, rest = words[at], tuple(words[at + 1 : at + 3]), items[at + 1 :]
        if swap := SWAPS.get(found := pair) or SWAPS.get(found := pair[:1]):
            yield _edit(swap[0], items[at : at + len(found)], swap[1])
        if pair == ("NOT", "NULL") and before not in ("IS", "SET", "DROP"):
            yield _edit(Kind.GUARD, items[at : at + 2], "")
        if pair == ("ORDER", "BY") or item.word == "LIMIT":
            yield _edit(Kind.PART, [item, *_until(rest, ENDS_A_CONDITION | {"ROWS", "RANGE", "FETCH"})], "")
        is_joined = item.word == "ON" and "JOIN" in words[:at] and pair[-1] != "CONFLICT"
        is_branch = item.word in ("WHEN", "IF", "ELSIF") and "THEN" in words[at:] and before not in ("END", "EXCEPTION")
        if is_joined or is_branch or item.word in ("WHERE", "HAVING", "QUALIFY"):
            yield from _of_a_condition(_until(rest, ENDS_A_CONDITION), Kind.GUARD, "false" if is_branch else "true")
        if item.inside and (before == "CHECK" or (before == "USING" and opening is Kind.POLICY)):
            yield from _of_a_condition(item.inside, opening, "true")
        if item.kind in tokens.Number and (number := other_number(item.text)):
            yield _edit(Kind.CONSTANT, [item], number)
        elif item.kind in tokens.String.Single:
            text = item.text[1:-1].encode("latin-1")
            if text and (before in ("=", "<>", "!=", "INTERVAL") or is_asked_for(text, prompt)):
                yield Edit(Kind.CONSTANT, item.start + 1, item.end - 1, other_text(text))
        elif item.kind is tokens.Literal:  # a function's body, between dollar quotes
            quote = item.text.index("$", 1) + 1
            body = item.text[quote:-quote].encode("latin-1")
            yield from (edit.moved(item.start + quote) for edit in sql_edits(body, prompt))
        yield from _edits(item.inside, prompt, opening)


def _of_a_condition(condition: Sequence[Item], opening: Kind, neutral: str) -> Iterator[Edit]:
    if not condition or _words(condition) in (["TRUE"], ["FALSE"]):
        return
    yield _edit(opening, condition, neutral)
    yield Edit(Kind.CONDITION, condition[0].start, condition[-1].end, b"not (%s)" % _spelt(condition))
    if "BETWEEN" not in (words := _words(condition)) and (
        joint := next((w for w in ("OR", "AND") if w in words), None)
    ):
        for part in _split(condition, {joint}):
            yield _edit(opening if joint == "AND" else Kind.PART, part, "true" if joint == "AND" else "false")


def _parse(source: bytes) -> list[Item]:
    """Read as Latin-1, so that a character's place is its byte's."""
    position = 0

    def items_of(group: Any) -> Iterator[Item]:
        nonlocal position
        for token in group.tokens:
            start, text = position, str(token)
            if isinstance(token, Parenthesis):
                yield Item(text, start, inside=list(items_of(token))[1:-1])
            elif token.is_group:
                yield from items_of(token)
            else:
                position += len(text)
                if token.ttype in tokens.Keyword or token.ttype in tokens.Name.Builtin:  # such as LEFT JOIN
                    yield from _apart(text, start)
                elif not (token.is_whitespace or token.ttype in tokens.Comment):
                    yield Item(text, start, token.ttype)

    try:
        return [item for statement in sqlparse.parse(source.decode("latin-1")) for item in items_of(statement)]
    except sqlparse.exceptions.SQLParseError:  # thousands of tokens in one statement, which is data
        return []


def _apart(text: str, start: int) -> Iterator[Item]:
    at = 0
    for word in text.split():
        yield Item(word, start + (at := text.index(word, at)))
        at += len(word)


def _words(items: Sequence[Item]) -> list[str]:
    return [item.word for item in items]


def _split(items: Sequence[Item], at: set[str]) -> list[list[Item]]:
    return [list(part) for is_joint, part in itertools.groupby(items, lambda item: item.word in at) if not is_joint]


def _until(items: Sequence[Item], ends: set[str]) -> list[Item]:
    return list(itertools.takewhile(lambda item: item.word not in ends, items))


def _spelt(items: Sequence[Item]) -> bytes:
    """On one line, and without the comments between them."""
    gaps = ["", *(" " * (after.start > item.end) for item, after in itertools.pairwise(items))]
    return "".join(gap + item.text for gap, item in zip(gaps, items, strict=True)).encode("latin-1")


def _edit(kind: Kind, items: Sequence[Item], text: str) -> Edit:
    return Edit(kind, items[0].start, items[-1].end, text.encode())
