import json

from records import printed, trial, write_run


def pixeltable_row(story, rep, passed, **fields):
    usual = {"runner": "claude_code", "context_level": "cold", "is_infra_error": False, "turns": 7, "tokens_in": 900}
    return {"story": story, "rep": rep, "pass": passed, "timestamp": f"2026-09-29T10:00:0{rep}Z", **usual, **fields}


def supabase_row(experiment, passed, **fields):
    checks = [{"name": "works", "passed": passed}]
    return {"experiment": experiment, "eval": "build-1", "passed": passed, "checks": checks, **fields}


def imported(lab, name, content, *args):
    lab.write({name: b"\xef\xbb\xbf" + json.dumps(content).encode()})
    return json.loads(lab.cli("import", name, "--json", *args).stdout)[0]


def test_outcomes_follow_our_rules_whatever_the_file_says(lab):
    printed_by_the_agent = {"reason": "rate limit in /Users/someone/app.py"}
    rows = [
        pixeltable_row("u1", 1, True, static_pass=False, functional_pass=True, environment={"pixeltable": "0.7.8"}),
        pixeltable_row("u1", 2, False, error="You've hit your spend limit", tokens_in=0, turns=1, cost_usd=0.0),
        pixeltable_row("u1", 3, False, error="Timeout after 300s", tokens_in=0, turns=1),
        pixeltable_row(
            "u1", 4, False, functional_pass=False, functional_details=printed_by_the_agent, is_infra_error=True
        ),
        pixeltable_row("u2", 1, True, static_pass=True, functional_pass=False, functional_details={"skipped": True}),
        pixeltable_row("u2", 2, False, static_pass=True, functional_pass=False),
    ]
    assert imported(lab, "results.json", rows, "--run", "old")["changed"] == 4
    found = lab.sql(
        "SELECT outcome, reason, stopped_by, functional_pass, turns, cost_usd FROM trials ORDER BY eval, rep"
    )
    assert [tuple(row.values()) for row in found] == [
        ("pass", None, None, True, 7, None),
        ("infra_error", "no_credit", None, None, None, None),
        ("fail", None, "timeout", None, None, None),
        ("fail", None, None, False, 7, None),
        ("unverified", None, None, None, 7, None),
        ("unverified", None, None, False, 7, None),
    ]
    assert lab.sql("SELECT name, version FROM packages") == [{"name": "pixeltable", "version": "0.7.8"}]
    assert "someone" not in json.dumps(lab.results("old"))


def test_importing_twice_adds_nothing_and_a_grown_file_adds_the_rest(lab):
    rows = [pixeltable_row("u1", rep, True, static_pass=True) for rep in (1, 2, 3)]
    imported(lab, "a.json", rows[:2])
    assert imported(lab, "renamed.json", rows[:2], "--run", "other")["run"] is None
    assert imported(lab, "a.json", rows)["trials"] == 1
    assert lab.sql("SELECT week, n FROM weekly") == [{"week": "2026-09-28", "n": 3}]


def test_a_supabase_export_pairs_its_arms_and_says_that_it_is_best_of_two(lab):
    rows = [supabase_row("opus", True, attempts=2, product=["auth"]), supabase_row("opus-no-skills", False, attempts=2)]
    imported(lab, "export.json", rows)
    assert imported(lab, "export.json", rows[::-1])["run"] is None
    assert lab.sql("SELECT experiment, baseline, lift FROM lift") == [
        {"experiment": "opus", "baseline": "no_skills", "lift": 1}
    ]
    assert "best-of-two" in printed(lab, "scorecard") and "auth 1/1" in printed(lab, "scorecard", "--by", "product")
    assert lab.sql("SELECT DISTINCT cost_usd, turns, week FROM measured") == [
        dict.fromkeys(("cost_usd", "turns", "week"))
    ]


def test_a_supabase_tree_and_a_history_file_are_read(lab):
    usage = [{"inputTokens": 10, "outputTokens": 1}, {"inputTokens": 5, "outputTokens": 2}]
    for run in (1, 2):
        row = supabase_row("opus", run == 1, run=run, usage=usage)
        lab.write({f"tree/benchmark/opus/build-1/run-{run}/result.json": json.dumps(row)})
    lab.write({"tree/benchmark/opus/build-1/run-1/workspace/tsconfig.json": "// not JSON"})
    lab.cli("import", "tree", "--run", "tree")
    assert lab.sql("SELECT rep, outcome, input_tokens FROM trials ORDER BY rep") == [
        {"rep": 1, "outcome": "pass", "input_tokens": 15},
        {"rep": 2, "outcome": "fail", "input_tokens": 15},
    ]
    lines = [
        json.dumps({"ts": f"2026-08-{day}T00:00:00Z", "results": [supabase_row("opus", True)]}) for day in (10, 17)
    ]
    lab.write({"history.jsonl": "\n".join(lines)})
    lab.cli("import", "history.jsonl")
    assert [row["week"] for row in lab.sql("FROM weekly WHERE week NOT NULL ORDER BY week")] == [
        "2026-08-10",
        "2026-08-17",
    ]


def test_a_clerk_score_passes_only_when_whole_and_a_mean_is_no_trial(lab):
    row = {"model": "m", "framework": "Next.js", "category": "Auth", "updatedAt": "2026-01-06T17:51:27.901Z"}
    imported(lab, "scores-mcp.json", [{**row, "value": 1, "evalKey": "evals/auth/routes"}, {**row, "value": 0.9}])
    imported(lab, "llm-scores.json", [{**row, "value": 0.5, "provider": "p", "mcpScore": 0.75}])
    assert [tuple(row.values()) for row in lab.sql("SELECT score, eval, context, outcome FROM trials ORDER BY 1")] == [
        (0.5, "Next.js/Auth", "cold", "unverified"),
        (0.75, "Next.js/Auth", "mcp", "unverified"),
        (0.9, "Next.js/Auth", "mcp", "fail"),
        (1, "auth/routes", "mcp", "pass"),
    ]


def test_an_exported_rehearsal_comes_back_as_one_with_its_own_context_and_verdict(lab):
    row = {"model": "m", "framework": "Next.js", "category": "Auth", "runId": "cold-vs-mcp", "value": 0.8}
    imported(lab, "scores.json", [{**row, "rehearsal": True, "context": "cold", "passed": True, "experiment": "e"}])
    (found,) = lab.sql("SELECT rehearsal, context, outcome, run FROM trials")
    assert (lab.root / "results" / found.pop("run") / ".gitignore").read_text() == "*\n"
    assert found == {"rehearsal": True, "context": "cold", "outcome": "pass"}


def test_a_file_that_cannot_be_read_is_refused_by_row_and_key(lab):
    bad = [pixeltable_row("u1", 1, True), pixeltable_row("u1", 2, None)]
    lab.write({"bad.json": json.dumps(bad), "cut.json": "[{", "other.json": "[1]"})
    assert "bad.json: row 2: pass:" in lab.refuses("import", "bad.json")
    assert "cut.json: not JSON" in lab.refuses("import", "cut.json")
    assert "It reads Pixeltable's" in lab.refuses("import", "other.json")
    assert "No such file" in lab.refuses("import", "gone.json") and not (lab.root / "results").exists()


def test_a_note_keeps_no_host_path_and_half_an_emoji_does_no_harm(lab):
    checks = [{"name": "cut \ud83d", "passed": False, "notes": "in /Users/someone/app.ts \ud83d"}]
    imported(lab, "export.json", [supabase_row("opus", False, checks=checks)])
    assert lab.sql("SELECT name, detail FROM checks") == [{"name": "cut ?", "detail": "in <path> ?"}]


def test_a_grown_folder_of_undated_results_adds_only_its_new_trials(lab):
    for number, experiment in enumerate(("opus", "sonnet")):
        row = supabase_row(experiment, True, toolCalls=[{"tool": "bash", "ts": 1790000000000 + number}])
        lab.write({f"tree/{experiment}/build-1.json": json.dumps(row)})
        lab.cli("import", "tree")
    assert [row["experiment"] for row in lab.sql("FROM measured ORDER BY experiment")] == ["opus", "sonnet"]


def test_a_labs_own_export_does_not_come_back_as_more_trials(lab):
    write_run(lab, "real", [trial(score=1, started_at="2026-10-01T12:00:00.123999Z")])
    lab.cli("export")
    assert "Already here: 1 trial, in real." in printed(lab, "import", "agent-scores.json")
    assert lab.sql("SELECT n FROM weekly") == [{"n": 1}]


def test_a_history_line_with_no_results_is_named(lab):
    lab.write({"history.jsonl": json.dumps({"results": [supabase_row("opus", True)]}) + '\n{"results": []}'})
    assert "history.jsonl:2: holds no results" in lab.refuses("import", "history.jsonl")


def clerk_row(number=0, **fields):
    return {"model": "m", "framework": "Next.js", "category": "Auth", "value": 1, "evalKey": f"e{number:02}", **fields}


def test_a_label_or_a_run_id_that_denies_a_mode_is_not_that_mode(lab):
    said = {
        "cold": "no MCP;without skills;non-mcp;mcp-off;noMCP;nomcp;NO_MCP;w/o the MCP server;MCP: no;mcp=false;"
        "MCP disabled;no skills or MCP;neither MCP nor skills;MCP (off);MCP-free;mcpOff;skillful",
        "skill": "skills, no MCP;skills-no-mcp;MCP off, skills on;skillsNoMcp;without MCP, with skills;Skills",
        "mcp": "MCP;no skills + MCP;mcp-no-skills;mcp-no-cache;no thinking, MCP;mcp-01;withMCP;nano MCP;casino-mcp",
        "skill_mcp": "Skills + MCP;agent-codex-skills-mcp-2026",
    }
    cases = [(text, context) for context, texts in said.items() for text in texts.split(";")]
    rows = [clerk_row(number, label=f"GPT-5 ({text})") for number, (text, _) in enumerate(cases)]
    rows += [clerk_row(number, runId=text) for number, (text, _) in enumerate(cases, len(cases))]
    imported(lab, "scores.json", rows)
    found = [row["context"] for row in lab.sql("SELECT context FROM trials ORDER BY eval")]
    assert [(text, context) for (text, _), context in zip(cases * 2, found, strict=True)] == cases * 2


def test_a_files_name_counts_unless_it_names_a_comparison(lab):
    imported(lab, "scores-no-mcp.json", [clerk_row(1)])
    imported(lab, "mcp-vs-skills.json", [clerk_row(2, label="A (MCP)"), clerk_row(3, label="A (Skills)")])
    assert [row["context"] for row in lab.sql("SELECT context FROM trials ORDER BY eval")] == ["cold", "mcp", "skill"]


def test_signs_that_disagree_are_refused_by_row(lab):
    files = {
        "scores-mcp.json": [clerk_row(), clerk_row(label="A (no MCP)")],
        "scores.json": [clerk_row(), clerk_row(label="A (MCP)", runId="skills-1")],
        "with-and-without-mcp.json": [clerk_row(label="A (MCP)"), clerk_row(label="A")],
        "export.json": [supabase_row("a", True), supabase_row("a-no-skills", True, skills={"available": ["s"]})],
    }
    for name, rows in files.items():
        lab.write({name: json.dumps(rows)})
        assert f"{name}: row 2: " in lab.refuses("import", name)


def test_supabases_arms_pair_however_the_name_denies_skills(lab):
    names = ("opus-high", "opus-without-skills-high", "opus-high_noSkills", "opus-high-no-mcp")
    imported(lab, "export.json", [supabase_row(name, True, run=run) for run, name in enumerate(names, 1)])
    assert [tuple(row.values()) for row in lab.sql("SELECT experiment, context FROM trials ORDER BY rep")] == [
        ("opus-high", "skill"),
        ("opus-high", "no_skills"),
        ("opus-high", "no_skills"),
        ("opus-high-no-mcp", "skill"),
    ]


def test_rows_that_are_stored_under_a_misread_context_are_not_imported_again(lab):
    rows = [clerk_row(label="A (no MCP)", updatedAt="2026-01-06T17:51:27.901Z"), clerk_row(label="A (no MCP)")]
    stored_ids = ("f4f13b2dcdbb6965", "854971b3a67880ff")
    write_run(
        lab,
        "old",
        [trial(trial_id=each, rep=rep, context="mcp") for rep, each in enumerate(stored_ids, 1)],
        kind="import",
    )
    report = imported(lab, "scores.json", rows)
    assert (report["trials"], report["already_in"], report["in_another_context"]) == (0, ["old"], 2)
