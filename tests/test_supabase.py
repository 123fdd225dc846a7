"""A slice of the Supabase suite, on its real stack. `make canary SUITE=supabase` proves the rest."""

import shutil

import pytest

from labs import REPO, checks

pytestmark = pytest.mark.slow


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
