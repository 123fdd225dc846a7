import csv
import io
import json
import re
import shutil

import duckdb
import pytest

from cohortlab.cli import main
from cohortlab.history.database import open_history
from labs import REPO
from records import cell, environment, trial, write_run


def test_rates_are_over_pass_and_fail_alone_with_the_rest_beside_them(lab):
    graded = [trial(functional_pass=True, cost_usd=1, turns=4), trial("fail", functional_pass=False, turns=8)]
    write_run(lab, "a", [*graded, trial(), trial("infra_error", cost_usd=0.5, turns=1), trial("not_run")])
    (cell,) = lab.sql("FROM scorecard")
    assert (cell["n"], cell["passes"], cell["executed"], cell["functional_passes"]) == (3, 2, 2, 1)
    assert (cell["pass_low"], cell["pass_high"]) == pytest.approx((0.2077, 0.9385), abs=1e-4)
    row = "task cold 3 67% [21-94] 1/2 $1.50 6 1 infra error, 1 not run"
    assert row in " ".join(lab.cli("scorecard").stdout.split())


@pytest.mark.parametrize("unknown", [{"input_tokens": 10}, {"cost_estimated": False}])
def test_a_cost_that_is_partly_unknown_is_not_shown_as_a_total(lab, unknown):
    write_run(lab, "a", [trial(cost_usd=1, input_tokens=10), trial(**unknown)])
    assert lab.sql("SELECT cost_usd FROM scorecard UNION ALL SELECT cost_usd FROM runs") == [{"cost_usd": None}] * 2


def test_the_database_follows_the_files_and_can_be_deleted(lab):
    def runs():
        return {row["run"]: row["n"] for row in lab.sql("SELECT run, count(*) AS n FROM trials GROUP BY run")}

    assert runs() == {}
    write_run(lab, "a", [trial()])
    write_run(lab, "b", [trial()])
    assert runs() == {"a": 1, "b": 1}
    write_run(lab, "a", [trial(), trial()])
    shutil.rmtree(lab.root / "results/b")
    assert runs() == {"a": 2}
    (lab.root / ".cohortlab/history.duckdb").write_bytes(b"damaged")
    assert runs() == {"a": 2}


def test_a_damaged_file_is_named_and_hides_no_other(lab):
    write_run(lab, "good", [trial()])
    lab.write(
        {"results/cut/results.json": '{"schema_version": 1, "tri', "results/new/results.json": '{"schema_version": 99}'}
    )
    done = lab.cli("sql", "--json", "SELECT run FROM trials")
    assert json.loads(done.stdout) == [{"run": "good"}]
    assert "results/cut/results.json: Invalid JSON" in done.stderr and "upgrade cohortlab" in done.stderr


def test_a_stock_client_can_hold_the_database_while_results_arrive(lab):
    write_run(lab, "a", [trial()])
    lab.cli("status")
    with duckdb.connect(lab.root / ".cohortlab/history.duckdb") as client:
        assert client.sql("SELECT version FROM trials JOIN packages USING (env_id)").fetchall() == [("1.0",)]
        write_run(lab, "b", [trial()])
        assert lab.sql("SELECT count(*) AS n FROM trials") == [{"n": 2}]


def test_an_agents_text_cannot_drive_the_terminal(lab):
    check = {"name": "runs", "kind": "functional", "passed": False, "detail": "\x1b[2Jgone\x00[/bold]"}
    write_run(lab, "a", [trial("fail", checks=[check])])
    for command in (("status", "--failed"), ("sql", "SELECT detail FROM checks")):
        assert "\\x1b[2Jgone\\x00[/bold]" in lab.cli(*command).stdout


def test_sql_prints_every_type_and_refuses_a_bad_query(lab):
    query = "SELECT 1 AS a, 2 AS a, 1.5::DECIMAL AS d, NULL AS z, TIMESTAMPTZ '2026-01-01 00:00:00+00' AS t, [1] AS l"
    (row,) = lab.sql(query)
    assert (row["a"], row["a_1"], row["d"], row["z"], row["l"]) == (1, 2, 1.5, None, [1])
    assert "NULL" in lab.cli("sql", query).stdout
    assert "nonesuch" in lab.refuses("sql", "SELECT nonesuch FROM trials")


def test_a_regrade_counts_once_in_trends_and_spend_and_a_replay_or_rehearsal_never(lab):
    write_run(lab, "first", cell(0, 2, cost_usd=1))
    later = {"started_at": "2026-11-01T12:00:00Z"}
    write_run(lab, "regraded", cell(1, 2, cost_usd=1, judge_cost_usd=0.25), kind="regrade", source="first", **later)
    newest = [*cell(1, 1, cost_usd=1), trial("infra_error", rep=2, cost_usd=1)]
    write_run(lab, "again", newest, kind="regrade", source="regraded", started_at="2026-12-01T12:00:00Z")
    write_run(lab, "replayed", cell(2, 2, cost_usd=1), kind="replay", source="first", **later)
    write_run(lab, "of-replay", cell(2, 2, cost_usd=1), kind="regrade", source="replayed", **later)
    write_run(lab, "scripted", cell(2, 2, cost_usd=1, rehearsal=True))
    assert lab.sql("SELECT week, passes, n FROM weekly") == [{"week": "2026-09-28", "passes": 1, "n": 2}]
    assert lab.sql("SELECT sum(spent_usd) AS spent FROM runs") == [{"spent": 2.5}]
    assert "$0.50 spent; a regrade of first" in lab.cli("scorecard", "regraded").stdout


def test_sql_takes_a_file_and_its_csv_holds_no_formula(lab):
    lab.write({"my query.sql": "\ufeff-- a note\nSELECT '=1+1' AS text, -1 AS number, NULL AS z, 'a,\"b' AS q;\n"})
    assert lab.cli("sql", "--csv", "my query.sql").stdout == 'text,number,z,q\n\'=1+1,-1,,"a,""b"\n'
    assert "gone.sql: No such file" in lab.refuses("sql", "gone.sql")


def test_every_query_in_the_docs_finds_rows(lab):
    check = {"name": "runs", "kind": "functional", "passed": False}
    broken = {"checks": [check], "invented": ["x"], "static_pass": True, "functional_pass": False}
    arms = [*cell(1, 3, **broken), *cell(3, 3, context="skill", skills_loaded=["s"], cost_usd=1)]
    write_run(lab, "a", [*arms, trial("infra_error", reason="rate_limited")])
    environments = [environment("env2", sdk="2.0")]
    write_run(lab, "b", cell(0, 3, env_id="env2"), environments=environments, started_at="2026-10-08T12:00:00Z")
    queries = re.findall(r"```sql\n(.*?)```", (REPO / "docs/queries.md").read_text(), re.DOTALL)
    assert len(queries) == 10
    with open_history(lab.root) as history:
        assert [query for query in queries if not history.rows(query)] == []


def test_a_swap_of_bisects_stays_out_of_trends_and_no_user_takes_its_name(lab):
    write_run(lab, "real", cell(9, 10))
    write_run(lab, "swap-skill-1", cell(0, 10))
    write_run(lab, "regraded", cell(0, 10), kind="regrade", source="swap-skill-1")
    assert lab.sql("SELECT passes, n FROM weekly") == [{"passes": 9, "n": 10}]
    assert "swap- marks those of bisect" in lab.refuses("run", "--run", "swap-models")


def test_a_time_with_an_offset_falls_in_its_week_by_utc(lab):
    local = "2026-10-05T01:00:00+02:00"
    record = {"schema_version": 1, "started_at": local, "trials": [trial(started_at=local)]}
    lab.write({"results/a/results.json": json.dumps(record)})
    assert lab.sql("SELECT week, started_at FROM measured") == [
        {"week": "2026-09-28", "started_at": "2026-10-04 23:00:00"}
    ]


def test_more_rows_than_one_batch_are_all_loaded_and_all_printed(lab):
    for name in "abc":
        write_run(lab, name, cell(1000, 3000))
    query = "SELECT run, rep FROM trials ORDER BY ALL"
    expected = [(run, rep) for run in "abc" for rep in range(1, 3001)]
    assert [tuple(row.values()) for row in lab.sql(query)] == expected
    assert lab.cli("sql", "--csv", query).stdout.split() == ["run,rep", *(f"{run},{rep}" for run, rep in expected)]


def test_a_bug_in_the_harness_is_not_mistaken_for_a_failed_gate(monkeypatch, capsys):
    monkeypatch.setattr("cohortlab.api.find_root", lambda path: 1 / 0)
    assert main(["status"]) == 3 and "ZeroDivisionError" in capsys.readouterr().err


def test_no_kind_of_space_hides_a_formula_in_csv(lab):
    spaces = [code for code in range(0x3001) if chr(code).isspace()]
    lines = lab.cli("sql", "--csv", f"SELECT chr(unnest({spaces})) || '=1' AS text").stdout
    assert [text[0] for (text,) in csv.reader(io.StringIO(lines))] == ["t", *"'" * len(spaces)]
