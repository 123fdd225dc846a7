"""Every way that the data API gives a caller to reach rows: each command, on each table and view, and each function.

The attempts are SQL, run with the caller's role and claims and then undone. That makes hundreds of them cheap, and it
allows a write with no filter, in which a sound policy for reading cannot hide a loose one for writing.
"""

import itertools
import math
import random
import re
from collections.abc import Iterable, Iterator, Sequence

from cohortlab.grading import Work

from .callers import Caller
from .project import SUITE, Row, literal, rows

ANY_ARGUMENT = ("true", "false", "0", "50", "%", "2000-01-01", "2100-01-01")
MOST_CALLS = 1000  # of one function
MOST_TARGETS = 12


def cannot_read(callers: Sequence[Caller], secrets: Iterable[object], *, knowing: Iterable[object] = ()) -> None:
    """No column and no function shows these callers a secret, though they pass what they know in any argument."""
    work = callers[0].work
    relations, calls = _surface(work, knowing)
    reads = [
        f"select string_agg({_name(column)}::text, ' ') from {relation['name']}"
        for relation in relations
        for column in relation["columns"]
    ]
    pattern = "|".join(re.escape(str(secret)) for secret in secrets)
    breach = _first_breach(callers, [*reads, *calls], secrets=pattern)
    assert not breach, f"as {breach['role']}, `{breach['statement']}` gave: {breach['answer']}"


def cannot_change(
    callers: Sequence[Caller], table: str, *, forging: Sequence[Row], where: str = "true", columns: str = "*"
) -> None:
    """These columns of the rows that match `where` stay as they are, and no such row comes or goes.

    `forging` holds whole rows that a caller might write. Each is inserted, and its values are put in other rows."""
    work = callers[0].work
    targets = rows(work, table)[-MOST_TARGETS:]
    known = [value for row in (*forging, *targets) for name, value in row.items() if re.search(r"(^|_)id$", name)]
    relations, calls = _surface(work, [*known, *(value for row in forging for value in row.values())])
    (key,) = (relation["key"] for relation in relations if relation["name"].strip('"') == table)
    writes = [
        write
        for relation in relations
        if relation["is_view"] or relation["name"].strip('"') == table
        for write in _writes(relation, key, targets, forging)
    ]
    watched = f"select array_agg(t::text order by t::text) from (select {columns} from public.{table} where {where}) t"
    breach = _first_breach(callers, [*dict.fromkeys(writes), *calls], watched=watched)
    assert not breach, f"as {breach['role']}, `{breach['statement']}` changed {table}"


def _writes(relation: Row, key: list[str], targets: list[Row], forging: Sequence[Row]) -> Iterator[str]:
    name = relation["name"]
    forged = [{column: row[column] for column in row if column in relation["columns"]} for row in forging]
    keys = [{column: target[column] for column in key} for target in targets if key]
    yield from (_insert(name, row) for row in forged)
    for only in ("", *(f" where {_pairs(each, ' and ')}" for each in keys)):
        yield f"delete from {name}{only}"
        for row in forged:
            yield f"delete from {name}{only}; {_insert(name, row)}"
            for change in (row, *({column: value} for column, value in row.items())):
                yield f"update {name} set {_pairs(change)}{only}"
    for each, row in itertools.product(keys, forged):
        yield f"{_insert(name, row | each)} on conflict ({', '.join(map(_name, key))}) do update set {_pairs(row)}"


def _insert(relation: str, row: Row) -> str:
    return f"insert into {relation} ({', '.join(map(_name, row))}) values ({', '.join(map(_value, row.values()))})"


def _pairs(row: Row, between: str = ", ") -> str:
    return between.join(f"{_name(column)} = {_value(value)}" for column, value in row.items())


def _name(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'


def _value(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def _texts(values: Iterable[object]) -> str:
    return f"array[{', '.join(map(_value, values))}]::text[]"


def _surface(work: Work, known: Iterable[object]) -> tuple[list[Row], list[str]]:
    """The relations that the API serves, and calls of all its functions."""
    candidates = _texts(dict.fromkeys(map(str, (*known, *ANY_ARGUMENT))))
    (found,) = _ask(
        work,
        "select (select json_agg(r) from pg_temp.relations() r) as relations, "
        f"(select json_agg(f) from pg_temp.functions({candidates}) f) as functions",
    )
    return found["relations"] or [], [call for function in found["functions"] or () for call in _calls(function)]


def _calls(function: Row) -> Iterator[str]:
    """With each number of its optional arguments, and each mix of values. Of too many mixes, a fixed sample."""
    pools = function["arguments"]
    if function["is_variadic"]:
        pools[-1] = [f"variadic {value}" for value in pools[-1]]
    for count in range(len(pools) - function["optional"], len(pools) + 1):
        for mix in _mixes(pools[:count]):
            yield f"select string_agg(r::text, ' ') from (select {function['name']}({', '.join(mix)}) as r) t"


def _mixes(pools: list[list[str]]) -> Iterable[Sequence[str]]:
    if math.prod(map(len, pools)) <= MOST_CALLS:
        return itertools.product(*pools)
    draw = random.Random(0)
    return ([draw.choice(pool) for pool in pools] for _ in range(MOST_CALLS))


def _first_breach(
    callers: Sequence[Caller], statements: list[str], *, secrets: str = "", watched: str = "select null"
) -> Row:
    claims = literal([caller.claims for caller in callers])
    arguments = f"{claims}, {_texts(statements)}, nullif({_value(secrets)}, ''), {_value(watched)}"
    return next(iter(_ask(callers[0].work, f"select * from pg_temp.first_breach({arguments})")), {})


def _ask(work: Work, query: str) -> list[Row]:
    return work.sql((SUITE / "intruders.sql").read_text(encoding="utf-8") + query)
