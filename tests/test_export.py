import json

import pytest

from records import trial, write_run

TAGS = {"category": "Auth", "frontmatter": {"framework": ["Next.js"]}, "started_at": "2026-10-01T14:00:00+02:00"}


def scored(score, context="cold", **fields):
    usual = {"agent": "api", "model": "claude-sonnet-5", "experiment": "sonnet", **TAGS}
    return trial("pass" if score == 1 else "fail", score=score, context=context, **(usual | fields))


def export(lab, *args):
    return json.loads(lab.cli("export", *args).stdout)


def test_each_trial_goes_to_the_file_of_its_agent_and_context(lab):
    first = scored(0.5, input_tokens=10, output_tokens=3, cost_usd=0.25, duration_s=1.5)
    agents = [scored(0.25, "mcp", agent="codex", experiment="x"), scored(0, experiment="y", settings={"tools": "1"})]
    lost = [trial("infra_error"), trial("unverified", score=1), scored(1, "guide")]
    write_run(lab, "a", [first, scored(1, "mcp"), *agents, *lost])
    lab.write({"site/scores-skills.json": '["of an earlier export"]'})
    said = lab.cli("export", "--out", "site").stderr
    assert "1 infra_error, 1 unverified, 1 in the context guide" in said
    files = {path.stem: json.loads(path.read_text()) for path in (lab.root / "site").iterdir()}
    assert files["scores"] == [
        {
            "model": "claude-sonnet-5",
            "label": "sonnet",
            "framework": "Next.js",
            "category": "Auth",
            "value": 0.5,
            "updatedAt": "2026-10-01T12:00:00.000Z",
            "tokens": {"promptTokens": 10, "completionTokens": 3, "totalTokens": 13},
            "costUsd": 0.25,
            "durationMs": 1500,
            "evaluationPath": "evals/demo/task",
            "evalKey": "task",
            "runId": "a",
            "suite": "demo",
            "experiment": "sonnet",
            "context": "cold",
            "passed": False,
            "rehearsal": False,
        }
    ]
    assert [(row["label"], row["value"], "costUsd" in row) for row in files["scores-mcp"]] == [
        ("sonnet (MCP)", 1, False)
    ]
    assert [row["model"] for row in files["agent-scores"]] == ["codex+claude-sonnet-5", "api+claude-sonnet-5"]
    assert files["scores-skills"] == [] and files["llm-scores"] == export(lab, "llm-scores.json")


def test_the_merged_row_counts_each_eval_once_and_can_span_runs(lab):
    write_run(lab, "base", [scored(0), scored(0), scored(0.75), scored(0.75, eval="other")])
    used = {"mcp_tools_called": ["docs/search"]}
    write_run(lab, "tools", [scored(1, "mcp", **used), scored(0.5, "mcp", eval="other"), scored(0, "mcp", eval="new")])
    (row,) = export(lab, "llm-scores", "--run", "base,tools")
    assert (row["value"], row["mcpScore"], row["improvement"], row["mcpCoverage"]) == (0.5, 0.75, 0.25, "2/2")
    assert (row["provider"], row["toolsUsed"], row["provenance"]["mcpRunIds"]) == (
        "anthropic",
        ["docs/search"],
        ["tools"],
    )
    assert "skillsScore" not in row


def test_a_missing_baseline_gives_no_improvement(lab):
    write_run(lab, "a", [scored(0.75, "mcp"), trial("infra_error", agent="api", experiment="sonnet", **TAGS)])
    (row,) = export(lab, "llm-scores")
    assert (row["value"], row["mcpScore"], "improvement" in row) == (None, 0.75, False)


@pytest.mark.parametrize("unlike", [{"eval": "third"}, {"env_id": "env2"}, {"grader_hash": "b"}, {"judge_model": "j"}])
def test_arms_that_did_not_meet_the_same_evals_are_not_compared(lab, unlike):
    write_run(
        lab, "a", [scored(0), scored(1, eval="other"), scored(1, "mcp", eval="other"), scored(1, "mcp", **unlike)]
    )
    (row,) = export(lab, "llm-scores")
    assert row["mcpCoverage"] == "1/2" and not {"mcpScore", "improvement"} & row.keys()


def test_a_rehearsal_is_marked_and_never_merged_with_a_measurement(lab):
    write_run(lab, "live", [scored(0.5)])
    write_run(lab, "dry", [scored(1, "mcp", rehearsal=True)])
    done = lab.cli("export", "llm-scores", "--run", "live,dry")
    rows = {row["label"]: (row["rehearsal"], row.get("improvement")) for row in json.loads(done.stdout)}
    assert rows == {"sonnet": (False, None), "sonnet (rehearsal)": (True, None)} and "REHEARSAL" in done.stderr


def test_a_suite_with_no_framework_or_category_is_filed_under_its_name(lab):
    write_run(lab, "a", [trial(score=1)])
    (row,) = export(lab, "llm-scores")
    assert (row["model"], row["framework"], row["category"], row["provider"]) == ("command", "demo", "demo", "other")


def test_a_labs_own_exporter_is_named_by_its_import_path(lab):
    write_run(lab, "a", [trial(), trial("fail")])
    source = """\
        def outcomes(runs):
            return {name: [trial.outcome for trial in run.trials] for name, run in runs.items()}
        def lines(runs):
            return "run\\r\\n" + "".join(runs)
        def broken(runs):
            return runs["nonesuch"]
    """
    lab.write({"reports.py": source})
    assert export(lab, "reports:outcomes") == {"a": ["pass", "fail"]}
    lab.cli("export", "reports:lines", "--out", "runs.csv")
    assert (lab.root / "runs.csv").read_bytes() == b"run\r\na"
    assert "reports.py, line 6: KeyError" in lab.refuses("export", "reports:broken")
    assert "No module named 'report'" in lab.refuses("export", "report:outcomes")


def test_bad_usage_is_refused_with_its_cause(lab):
    write_run(lab, "a", [scored(1)])
    write_run(lab, "again", [scored(0)], kind="regrade", source="a")
    assert "Did you mean 'llm-scores'" in lab.refuses("export", "llm-score")
    assert "count twice" in lab.refuses("export", "--run", "a,again")
    assert "evals: Is a directory" in lab.refuses("export", "scores", "--out", "evals")


def test_by_default_it_exports_the_run_that_publish_would(lab):
    write_run(lab, "real", [scored(0.5)])
    later = {"started_at": "2026-10-02T12:00:00Z"}
    write_run(lab, "swap-skill-1", [scored(0)], **later)
    write_run(lab, "weekly-20261002-120000-latest", [scored(0)], **later)
    write_run(lab, "replay", [scored(0)], kind="replay", source="real", **later)
    write_run(lab, "dry", [scored(1, rehearsal=True)], **later)
    write_run(lab, "down", [trial("infra_error")], **later)
    assert [(row["runId"], row["value"]) for row in export(lab, "scores")] == [("real", 0.5)]


def test_a_replay_or_a_run_with_no_score_replaces_no_leaderboard(lab):
    write_run(lab, "down", [trial("infra_error")])
    write_run(lab, "replay", [scored(0)], kind="replay", source="real")
    lab.write({"scores.json": "[1]"})
    assert "No trial can be exported (1 infra_error)" in lab.refuses("export", "--run", "down")
    assert "replays old work" in lab.refuses("export", "--run", "replay")
    assert (lab.root / "scores.json").read_text() == "[1]"
