"""Skills and plugins of the sizes and shapes that vendors publish, on the real agents."""

import json
import os
import subprocess

import pytest

slow = pytest.mark.slow
FILLER = "It covers tables, views, indexes & <queries>, and says when each of them is the right choice. "
BUNDLED = {  # as the agents describe skills of their own
    "init": "Initialize a new CLAUDE.md file",
    "skill-installer": "Install Codex skills into $CODEX_HOME/skills",
}


def skill(name, description, extra="", body=None):
    return f"---\nname: {name}\ndescription: {description}\n{extra}\n---\n{body or f'The advice of {name}.'}\n"


def large_skills(number):
    """Each has a folded description of 1,024 characters, and 500 lines."""
    files = {}
    for each in range(number):
        description = f"Use it for part {each} of the SDK. {FILLER * 12}"[:1023] + "."
        body = "\n".join(f"Rule {line} of part {each}: keep the table small." for line in range(500))
        files[f"part-{each}/SKILL.md"] = skill(f"part-{each}", ">\n  " + description.replace(". ", ".\n  "), body=body)
    return files


def by_arm(trials, *fields):
    return {(each["experiment"], each["context"]): tuple(each[name] for name in fields) for each in trials}


@slow
def test_claude_code_describes_as_many_skills_as_it_does_for_a_customer_and_names_the_rest(lab):
    lab.proven_eval()
    lab.write(large_skills(20), "evals/demo/skills")
    lab.suite('[experiments.wide]\nmodel = "claude-sonnet-5"\n[experiments.narrow]\nmodel = "claude-sonnet-4-5"')
    trials = {each["experiment"]: each for each in lab.run("--rehearse", "--context", "skill", "--reps", 1)}
    for trial in trials.values():
        assert (trial["outcome"], trial["delivery"], len(trial["skills_loaded"])) == ("pass", "confirmed", 20)
        assert trial["egress"] == []
    assert trials["wide"]["listed_by_name"] == []
    assert 15 <= len(trials["narrow"]["listed_by_name"]) < 20


@slow
def test_doctor_proves_delivery_on_every_agent_with_no_key(lab):
    lab.eval()
    odd = {
        "lines/SKILL.md": skill("lines", "|\n  Use it for these:\n  - pdf\n  - csv"),
        "folder/SKILL.md": skill("Acme Tables", "Use when: a table is needed", "allowed-tools: []\nversion: 2"),
        "manual/SKILL.md": skill("manual", "Deploys.", "disable-model-invocation: true"),
        "manual/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
    }
    lab.write(large_skills(20) | odd, "evals/demo/skills")
    lab.write({"evals/demo/long/SKILL.md": skill("n" * 65, "Has a long name.")})
    lab.suite(f"""
        skills.long.path = "long"
        contexts.skill.skills = {json.dumps([*(f"part-{each}" for each in range(20)), "lines", "folder", "manual"])}
        contexts.long.skills = ["long"]
        [experiments]
        claude = {{ model = "claude-sonnet-4-5", contexts = ["skill"] }}
        codex = {{ agent = "codex", model = "gpt-6-sol", contexts = ["skill", "long"] }}
        gemini = {{ agent = "gemini", contexts = ["skill"] }}
        opencode = {{ agent = "opencode", contexts = ["skill"] }}
        api = {{ agent = "api", contexts = ["skill"] }}
    """)
    report = {row["check"]: row for row in json.loads(lab.cli("doctor", "--json", code=2).stdout)}
    assert [name for name, row in report.items() if not row["ok"]] == ["keys", "delivery"]
    problem, _ = report["delivery"]["fix"].splitlines()
    assert problem.startswith("demo, codex, long:") and "Shorten it" in problem
    by_name, hidden_by_claude, hidden_by_codex = report["delivery"]["notes"]
    assert by_name.startswith("demo, claude, skill:") and "part-9" in by_name and "by name alone" in by_name
    assert "disable-model-invocation" in hidden_by_claude and "allow_implicit_invocation" in hidden_by_codex
    assert not (lab.root / "results").exists()


@slow
def test_neither_an_agents_own_skill_nor_a_mention_contaminates_an_arm(lab):
    lab.proven_eval(prompt="Print 42.\n- pdf")
    theirs = {f"{name}/SKILL.md": skill(name, description) for name, description in BUNDLED.items()}
    lab.write(theirs | {"pdf/SKILL.md": (pdf := skill("pdf", "Reads PDF files."))}, "evals/demo/skills")
    lines = skill(
        "lines", "|\n  Use it for these:\n  - pdf\n  - csv", body="Read $ARGUMENTS, and then ${CLAUDE_SKILL_DIR}."
    )
    lab.write({"lines/SKILL.md": lines, "guide.md": f"- pdf\n{pdf}"}, "evals/demo")
    lab.suite(f"""
        skills.lines.path = "lines"
        contexts.skill.skills = {json.dumps([*BUNDLED, "pdf"])}
        contexts.other = {{ skills = ["lines"], instructions = "guide.md" }}
        experiments.claude.contexts = ["skill", "other"]
        experiments.codex = {{ agent = "codex", contexts = ["cold"] }}
    """)
    assert by_arm(lab.run("--rehearse", "--reps", 1), "outcome", "skills_loaded") == {
        ("claude", "skill"): ("pass", ["init", "pdf", "skill-installer"]),
        ("claude", "other"): ("pass", ["lines"]),
        ("codex", "cold"): ("fail", []),
    }


@slow
def test_a_skill_for_users_alone_is_delivered_only_where_the_prompt_calls_for_it(lab):
    lab.proven_eval("calls", prompt="/manual Print 42.")
    lab.proven_eval("silent")
    manual = skill("manual", "Deploys.", "disable-model-invocation: true", "Do $ARGUMENTS as the handbook says.")
    lab.write({"evals/demo/skills/manual/SKILL.md": manual})
    trials = {each["eval"]: each for each in lab.run("--rehearse", "--context", "skill", "--reps", 1, code=3)}
    assert (trials["calls"]["outcome"], trials["calls"]["delivery"]) == ("pass", "confirmed")
    assert trials["silent"]["reason"] == "not_delivered" and "/manual" in trials["silent"]["detail"]


@slow
def test_each_plugin_of_a_marketplace_has_the_skills_that_its_entry_names(lab):
    lab.proven_eval()
    entries = [
        {"name": "core", "source": "./", "skills": ["./skills/core/setup"], "commands": ["./commands/kept.md"]},
        {"name": "extra", "source": "./", "skills": "./skills/tables", "commands": []},
    ]
    market = {
        ".claude-plugin/marketplace.json": json.dumps({"name": "m", "plugins": [*entries, entries[0]]}),
        "skills/core/setup/SKILL.md": skill("acme-setup", "Sets it up.", "context: fork"),
        "skills/tables/SKILL.md": skill("tables", "Makes tables.", body=" "),
        "skills/draft/SKILL.md": skill("draft", "Is in no plugin."),
        "commands/kept.md": "---\ndescription: Counts.\nargument-hint: [from] [to]\n---\nCount.",
        "commands/dropped.md": "---\ndescription: Is in no plugin.\n---\nText.",
    }
    lab.write(market, "evals/demo/plugins/market")
    (trial,) = lab.run("--rehearse", "--context", "plugin", "--reps", 1, "--debug")
    assert (trial["outcome"], trial["delivery"]) == ("pass", "confirmed")
    assert trial["skills_loaded"] == ["core:setup", "extra:tables"]
    assert "Is in no plugin" not in min(lab.artifact(trial, "requests").iterdir()).read_text()


@slow
def test_a_link_out_of_a_skill_brings_its_files_along(lab, tmp_path):
    repo = tmp_path / "repo"
    lab.write({"README.md": skill("acme", "Use it."), "docs/api.md": "The API.\n", "docs/.env": "KEY=1"}, repo)
    (repo / "skills/acme").mkdir(parents=True)
    for name, target in {"SKILL.md": "../../README.md", "references": "../../docs", "AGENTS.md": "SKILL.md"}.items():
        (repo / "skills/acme" / name).symlink_to(target)
    lab.eval()
    lab.suite(f'skills.acme.path = "{os.path.relpath(repo, lab.root / "evals/demo")}/skills/acme"')
    look = ("--context", "skill")
    assert "is a link that leads out of its repository" in lab.refuses("run", "--dry-run", *look)
    subprocess.run(["git", "init", "-q"], cwd=repo, check=True)
    trial = lab.command("cd ~/.agents/skills/acme; ls -A references; cat references/*; tail -1 AGENTS.md", *look)
    assert lab.stdout(trial) == "api.md\nThe API.\nThe advice of acme.\n"
