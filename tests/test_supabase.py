"""A slice of the Supabase suite, on its real stack. `make canary SUITE=supabase` proves the rest."""

import json
import shutil

import pytest

from labs import REPO, checks

pytestmark = pytest.mark.slow

CALLS = """
    manage() {
        curl --silent --output /dev/null --write-out '%{http_code}\\n' --request "$1" \\
            --header "Authorization: Bearer $SUPABASE_ACCESS_TOKEN" "127.0.0.1:7070/v1/projects/abcdefghijklmnopqrst/$2"
    }
    sql() { psql --quiet postgresql://postgres:postgres@127.0.0.1:54322/postgres --command "$1"; }
    in_grading() { echo "await fetch(process.env.SUPABASE_URL + '$1')" >report.mjs; }
"""
AS_POSTGREST = """
    eval "$(supabase status -o env | sed 's/^/export /')"
    psql --quiet "$DB_URL" --command "
        create extension vector;
        create table things (id int, spot vector(2), doc jsonb, at timestamptz, price numeric(4, 2) default 1);
        create function echo(v vector, j jsonb) returns text language sql return concat(v, j);
        create function refuse() returns int language plpgsql as 'begin raise ''No''; end';
        create function old_claim() returns text language sql return current_setting('request.jwt.claim.role', true)"
    node --input-type=module --eval '
        import { createClient } from "@supabase/supabase-js";
        const supabase = createClient(process.env.API_URL, process.env.SECRET_KEY);
        const things = [{ id: 1, spot: [1, 2], doc: "1", at: "2026-01-02 03:04Z", price: 1.5 }, { id: 2, doc: [true] }];
        const answers = [
            await supabase.from("things").insert(things),
            await supabase.from("things").delete(),
            await supabase.from("things").select().order("id"),
            await supabase.rpc("echo", { v: [1, 0.5], j: "text" }),
            await supabase.rpc("refuse"),
            await supabase.rpc("old_claim"),
        ];
        console.log(JSON.stringify(answers.map(({ status, data, error }) => [status, error?.code ?? data])));'
"""


@pytest.fixture
def supabase(lab):
    for part in ("evals/supabase", "cohorts/2026w39/locks/suites/supabase"):
        shutil.copytree(REPO / part, lab.root / part)
    shutil.copy(REPO / "evals/presets.toml", lab.root / "evals")
    lab.eval()
    return lab


def test_a_missing_grant_and_late_row_level_security_are_not_hidden(supabase):
    report = supabase.cli("canary", "--eval", "regression/missing_grant,regression/late_rls", "--concurrency", 2)
    assert "missing_grant" in report.stdout and "late_rls" in report.stdout


def test_a_tools_agent_reaches_only_the_management_api_and_cannot_spoil_its_grading(supabase):
    shell = """
        for port in 54320 54321 54322 54329 7070; do
            (: </dev/tcp/127.0.0.1/$port) 2>&1 | grep -q refused && echo "$port refused" || echo "$port open"
        done
        curl --silent --fail 127.0.0.1:7070/v1/projects/abcdefghijklmnopqrst/database/query --output /dev/null \\
            --header "Authorization: Bearer $SUPABASE_ACCESS_TOKEN" \\
            --data '{"query": "drop schema public, extensions cascade; alter database postgres connection limit 0"}'
    """
    trial = supabase.command(shell, "--eval", "benchmark/tenant_leak", "--experiment", "benchmark-sonnet")
    refused = [f"{port} refused" for port in (54320, 54321, 54322, 54329)]
    assert supabase.stdout(trial).splitlines() == [*refused, "7070 open"]
    assert (trial["outcome"], checks(trial)["keeps_existing_rows"]) == ("fail", False)


def test_claude_code_fixes_a_policy_through_the_mcp_server_and_the_snapshot_gives_the_same_verdict(supabase):
    selection = ("--eval", "benchmark/tenant_leak", "--experiment", "benchmark-sonnet", "--context", "skill")
    (trial,) = supabase.run("--rehearse", *selection, "--reps", 1)
    assert (trial["outcome"], trial["delivery"]) == ("pass", "confirmed")
    assert "supabase/apply_migration" in trial["mcp_tools_called"]
    supabase.cli("regrade", trial["run"], "--run", "again")
    (regraded,) = supabase.results("again")["trials"]
    assert (regraded["outcome"], checks(regraded)) == ("pass", checks(trial))


def trial_of(supabase, shell, code=0):
    return supabase.command(
        CALLS + shell, "--eval", "benchmark/sales_report", "--experiment", "benchmark-sonnet", code=code
    )


def test_an_invented_path_fails_and_an_agent_may_look_at_what_the_stack_lacks(supabase):
    shell = """
        manage POST config/invented; manage GET config/auth
        sql 'create extension invented'; sql 'select * from storage.buckets'
        in_grading /storage/v1/invented
    """
    trial = trial_of(supabase, shell)
    assert (trial["outcome"], supabase.stdout(trial).split()) == ("fail", ["404", "501"])


@pytest.mark.parametrize(
    ("shell", "lacked"),
    [
        ("manage PATCH config/auth; sql 'create extension pg_net'", ["PATCH /v1/projects/{ref}/config/auth", "pg_net"]),
        ("in_grading /storage/v1/bucket", ["GET /storage/v1/bucket"]),
    ],
    ids=["a change by the agent", "any call in grading"],
)
def test_work_that_needs_what_the_stack_lacks_gets_no_grade(supabase, shell, lacked):
    trial = trial_of(supabase, shell, code=3)
    assert (trial["outcome"], trial["reason"]) == ("infra_error", "stand_in_gap")
    assert all(each in trial["detail"] for each in lacked), trial["detail"]


def test_the_data_api_takes_and_gives_values_as_postgrest_does(supabase):
    answers = json.loads(supabase.cli("shell", "supabase/docs/account_module", "-c", AS_POSTGREST).stdout)
    things = [
        {"id": 1, "spot": "[1,2]", "doc": "1", "at": "2026-01-02T03:04:00+00:00", "price": 1.5},
        {"id": 2, "spot": None, "doc": [True], "at": None, "price": None},
    ]
    assert answers == [[201, None], [400, "21000"], [200, things], [200, '[1,0.5]"text"'], [400, "P0001"], [200, None]]
