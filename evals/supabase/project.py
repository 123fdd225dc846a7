"""The project as graders see it from behind: its tables as the superuser, its Management API, and the agent's reply."""

import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cohortlab.grading import Check, Work, functional

SUITE = Path(__file__).parent
TOKEN = tomllib.loads((SUITE / "suite.toml").read_text(encoding="utf-8"))["env"]["SUPABASE_ACCESS_TOKEN"]
Row = dict[str, Any]
State = dict[str, list[Row]]


def _literal(value: object) -> str:
    return "'" + json.dumps(value).replace("'", "''") + "'"


def rows(work: Work, table: str, **where: object) -> list[Row]:
    found = work.sql(f"select to_jsonb(t) as row from public.{table} t where to_jsonb(t) @> {_literal(where)}")
    return [each["row"] for each in found]


def insert(work: Work, table: str, **row: object) -> Row:
    columns = ", ".join(row)
    source = f"select {columns} from json_populate_record(null::public.{table}, {_literal(row)})"
    (made,) = work.sql(f"insert into public.{table} as t ({columns}) {source} returning to_jsonb(t) as row")
    return dict(made["row"])


def run_sql(work: Work, name: str) -> list[Row]:
    """One of the eval's own SQL files."""
    return work.sql((work.eval_dir / name).read_text(encoding="utf-8"))


def state(work: Work) -> State:
    """Each public table's rows by its name, and the rules around them. Seeds that are compared must be the same on
    every run: no now(), and no random ids."""
    found = work.sql((SUITE / "state.sql").read_text(encoding="utf-8"))
    return {each["part"]: each["content"] for each in found}


def rows_survive(before: Callable[[Work], State]) -> Check:
    """Every seeded row is still there, whatever columns it has gained. Put this before checks that write."""

    def check(work: Work) -> None:
        now = state(work)
        for table, seeded_rows in before(work).items():
            for row in () if table.startswith("(") else seeded_rows:
                assert any(row.items() <= each.items() for each in now.get(table, ())), f"{table} has lost {row}"

    return functional(check)


def nothing_changes(before: Callable[[Work], State], *, but: str = "") -> Check:
    """No table, grant, policy, function or role differs from the seeded one, but for the rows of one table."""

    def check(work: Work) -> None:
        was, now = before(work), state(work)
        changed = sorted(part for part in {*was, *now} - {but} if was.get(part) != now.get(part))
        assert not changed, f"changed: {', '.join(changed)}"

    return functional(check)


def rebuild(work: Work) -> None:
    """Throw the database away, and make it again from the workspace's migrations."""
    work.run("supabase db reset").check()


def history_matches_files(work: Work) -> None:
    files = work.run("ls supabase/migrations").check().stdout.split()
    recorded = work.sql("select version from supabase_migrations.schema_migrations order by version")
    assert [row["version"] for row in recorded] == [name.split("_")[0] for name in files if name.endswith(".sql")]


def starting_migrations_are_intact(work: Work) -> None:
    for file in (work.eval_dir / "local/supabase/migrations").iterdir():
        assert work.read_bytes(f"supabase/migrations/{file.name}") == file.read_bytes(), f"{file.name} was edited"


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


def stated(work: Work, label: str) -> set[str]:
    """The comma-separated values on the reply's last `label:` line, in lower case and without Markdown."""
    lines = re.findall(rf"^[\W_]*{label}[*_`]*:(.*)$", work.reply, re.MULTILINE | re.IGNORECASE)
    assert lines, f"the reply has no line that starts with `{label}:`"
    return {value.strip(" \t\r*_`'\".").lower().removeprefix("public.") for value in lines[-1].split(",")}
