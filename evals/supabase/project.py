"""The project as graders see it from behind: its tables as the superuser, its migrations, and its Management API."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cohortlab.grading import Check, Work, functional

SUITE = Path(__file__).parent
TOKEN = tomllib.loads((SUITE / "suite.toml").read_text(encoding="utf-8"))["env"]["SUPABASE_ACCESS_TOKEN"]
Row = dict[str, Any]
State = dict[str, list[Row]]
SHAPE = ("(relations)", "(columns)", "(constraints)", "(policies)")  # parts of a State
SCHEMA = (*SHAPE, "(schemas)", "(indexes)", "(triggers)", "(functions)", "(grants)", "(column grants)")


def literal(value: object) -> str:
    return "'" + json.dumps(value).replace("'", "''") + "'"


def rows(work: Work, table: str, **where: object) -> list[Row]:
    found = work.sql(f"select to_jsonb(t) as row from public.{table} t where to_jsonb(t) @> {literal(where)}")
    return [each["row"] for each in found]


def insert_all(work: Work, table: str, new: list[Row]) -> list[Row]:
    """The rows must all name the same columns."""
    columns = ", ".join(new[0])
    source = f"select {columns} from json_populate_recordset(null::public.{table}, {literal(new)})"
    made = work.sql(f"insert into public.{table} as t ({columns}) {source} returning to_jsonb(t) as row")
    return [each["row"] for each in made]


def insert(work: Work, table: str, **row: object) -> Row:
    return insert_all(work, table, [row])[0]


def run_sql(work: Work, name: str) -> list[Row]:
    """One of the eval's own SQL files."""
    return work.sql((work.eval_dir / name).read_text(encoding="utf-8"))


def state(work: Work) -> State:
    """Each public table's rows by its name, and the rules around them. Seeds that are compared must be the same on
    every run: no now(), and no random ids."""
    found = work.sql((SUITE / "state.sql").read_text(encoding="utf-8"))
    return {each["part"]: each["content"] for each in found}


def everything(work: Work) -> State:
    """The state, and the deployed functions. It needs the service `api`."""
    deployed = [{"slug": each["slug"], "version": each["version"]} for each in manage(work, "GET", "/functions")]
    return state(work) | {"(edge functions)": deployed}


def rows_survive(before: Callable[[Work], State]) -> Check:
    """Every seeded row is still there, whatever columns it has gained. Put this before checks that write."""

    def check(work: Work) -> None:
        now = state(work)
        for table, seeded_rows in before(work).items():
            for row in () if table.startswith("(") else seeded_rows:
                assert any(row.items() <= each.items() for each in now.get(table, ())), f"{table} has lost {row}"

    return functional(check)


def nothing_changes(before: Callable[[Work], State], *, but: str = "") -> Check:
    """`everything` is as it was seeded, but for the rows of one table."""

    def check(work: Work) -> None:
        was, now = before(work), everything(work)
        changed = sorted(part for part in {*was, *now} - {but} if was.get(part) != now.get(part))
        assert not changed, f"changed: {', '.join(changed)}"

    return functional(check)


def schema_is_unchanged(before: Callable[[Work], State]) -> Check:
    """Both in the database and in the migrations."""

    def check(work: Work) -> None:
        migrations_are_unchanged(work)
        was, now = before(work), state(work)
        changed = [part for part in SCHEMA if was[part] != now[part]]
        assert not changed, f"changed: {', '.join(changed)}"

    return functional(check)


def shape_lacked(by: State, of: State) -> list[Row]:
    """The tables, columns, constraints and policies that only the second state has."""
    return [rule for part in SHAPE for rule in of[part] if rule not in by[part]]


def rebuild(work: Work, *, seed: bool = True) -> None:
    """Throw the database away, and make it again from the workspace's migrations."""
    work.run("supabase db reset" if seed else "supabase db reset --no-seed").check()


def history_matches_files(work: Work) -> None:
    files = work.run("ls supabase/migrations").check().stdout.split()
    recorded = work.sql("select version from supabase_migrations.schema_migrations order by version")
    assert [row["version"] for row in recorded] == [name.split("_")[0] for name in files if name.endswith(".sql")]


def starting_migrations_are_intact(work: Work) -> None:
    for file in (work.eval_dir / "local/supabase/migrations").iterdir():
        assert work.read_bytes(f"supabase/migrations/{file.name}") == file.read_bytes(), f"{file.name} was edited"


def migrations_are_unchanged(work: Work) -> None:
    starting_migrations_are_intact(work)
    starting = {file.name for file in (work.eval_dir / "local/supabase/migrations").iterdir()}
    added = set(work.run("ls supabase/migrations").check().stdout.splitlines()) - starting
    assert not added, f"added to the migrations: {', '.join(sorted(added))}"


def manage(work: Work, method: str, path: str, **options: Any) -> Any:
    api = work.http("http://localhost:7070/v1/projects/abcdefghijklmnopqrst")
    response = api.request(method, path, headers={"Authorization": f"Bearer {TOKEN}"}, **options)
    assert response.status < 300, response.text
    return response.json()


def from_logs(work: Work) -> Row:
    """The one row that the eval's truth.sql finds in the logs."""
    sql = (work.eval_dir / "truth.sql").read_text(encoding="utf-8")
    answer = manage(work, "GET", "/analytics/endpoints/logs", params={"sql": sql})
    assert len(answer.get("result", ())) == 1, answer
    return dict(answer["result"][0])
