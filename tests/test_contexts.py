import json
import os
import subprocess

import pytest

from cohortlab.lab.contexts import Skill
from labs import WRITE_42
from provider import error

slow = pytest.mark.slow
SKILL = "---\nname: answers\ndescription: Use this when a task asks for a number.\n---\n{}\n"


@slow
def test_the_starter_suites_real_mcp_server_gives_the_planted_lift(starter):
    trials = starter.run(
        "--rehearse", "--agent", "api", "--eval", "sales", "--context", "cold,mcp,skill_mcp", "--reps", 1
    )
    assert {each["context"]: each["outcome"] for each in trials} == {"cold": "fail", "mcp": "pass", "skill_mcp": "pass"}
    assert len({each["env_id"] for each in trials}) == 1


@slow
def test_a_contexts_programs_are_closed_to_other_arms(starter):
    look = "ls /opt/servers/duckdb_docs || echo closed"
    trials = starter.run("--command", look, "--eval", "sales", "--context", "cold,mcp", "--reps", 1)
    assert {each["context"]: starter.stdout(each).strip() for each in trials} == {"cold": "closed", "mcp": "venv"}
    assert {each["delivery"] for each in trials} == {None, "unconfirmed"}


@slow
@pytest.mark.parametrize("agent", ["claude-code", "codex", "opencode", "gemini", "api", "command"])
def test_a_broken_server_is_an_infra_error_and_never_a_cold_trial(lab, agent):
    lab.proven_eval(prompt="Use this tool:\nmcp__local__lookup\nlocal_lookup\nmcp_local_lookup")
    lab.suite('[mcp.local]\ncommand = "exit 1"')
    command = ("--command", WRITE_42) if agent == "command" else ()
    (trial,) = lab.run("--rehearse", "--agent", agent, *command, "--mcp", "--reps", 1, code=3)
    assert (trial["outcome"], trial["reason"], trial["cost_usd"]) == ("infra_error", "not_delivered", None)


@slow
def test_a_slow_server_is_waited_for(lab):
    lab.proven_eval()
    lab.server()
    lab.suite('[mcp.local]\ncommand = "python server.py 8"\ndocs = ["lookup"]')
    (trial,) = lab.run("--rehearse", "--context", "mcp", "--reps", 1)
    assert (trial["outcome"], trial["delivery"]) == ("pass", "confirmed")


@slow
@pytest.mark.parametrize("status", [401, 503])
def test_the_override_redirects_a_hosted_server_and_its_outage_is_no_score(lab, hosted_mcp, status):
    lab.proven_eval()
    lab.suite('[mcp.hosted]\nurl = "https://mcp.example.invalid/mcp"\ndocs = ["lookup"]\nheaders.X-Key = "k"')
    lab.env = {"MCP_SERVER_URL_OVERRIDE": f"{hosted_mcp.url}/mcp"}
    assert lab.run("--rehearse", "--agent", "api", "--mcp", "--reps", 1)[0]["outcome"] == "pass"
    usual = hosted_mcp.respond
    hosted_mcp.respond = lambda request: error(status) if b"tools/call" in request.body else usual(request)
    (trial,) = lab.run("--rehearse", "--agent", "api", "--mcp", "--reps", 1, code=3)
    assert trial["outcome"] == "infra_error"


@slow
def test_a_skill_outside_the_agents_search_path_is_not_delivered(lab):
    lab.proven_eval(prompt="Print 42.\n- answers: Use this when a task asks for a number.")
    lab.skill()
    agent = "from cohortlab.agents.claude_code import ClaudeCode\nclass Lost(ClaudeCode):\n    skill_folders = ('x',)"
    lab.write({"lost.py": agent})
    (trial,) = lab.run("--rehearse", "--agent", "lost:Lost", "--context", "skill", "--reps", 1, code=3)
    assert (trial["reason"], trial["turns"]) == ("not_delivered", None)


@slow
def test_a_baseline_that_has_the_arms_skill_is_not_counted(lab):
    lab.proven_eval(files={"local/.claude/skills/answers/SKILL.md": SKILL.format("Forty-two.")})
    lab.skill(body="Forty-two.")
    trials = lab.run("--rehearse", "--context", "cold,skill", "--reps", 1, code=3)
    assert {each["context"]: each["reason"] for each in trials} == {"cold": "contaminated", "skill": None}


@slow
def test_a_plugin_and_its_own_skill_can_be_arms_of_one_run(lab):
    lab.proven_eval()
    plugin = {".claude-plugin/plugin.json": '{"name": "acme"}', "skills/answers/SKILL.md": SKILL.format("Forty-two.")}
    lab.write(plugin, "evals/demo/plugins/acme")
    lab.suite('skills.answers = { path = "plugins/acme/skills/answers" }')
    trials = lab.run("--rehearse", "--context", "skill,plugin", "--reps", 1)
    assert [(each["outcome"], each["delivery"]) for each in trials] == [("pass", "confirmed")] * 2


@slow
def test_a_git_skill_is_pinned_by_the_cohorts_date_beside_a_local_version(lab, tmp_path):
    repo = tmp_path / "repo"
    (repo / "skills/answers").mkdir(parents=True)
    subprocess.run(["git", "init", "-q"], cwd=repo, check=True)
    for day, body in (("2026-09-01", "September"), ("2026-11-01", "November")):
        (repo / "skills/answers/SKILL.md").write_text(SKILL.format(body))
        git = "git add . && git -c user.name=T -c user.email=t@example.invalid commit -qm x --no-gpg-sign"
        subprocess.run(
            git, shell=True, cwd=repo, check=True, env={**os.environ, "GIT_COMMITTER_DATE": f"{day}T12:00:00Z"}
        )
    lab.eval()
    lab.skill(body="Local")
    source = f'[skills.theirs]\ngit = {json.dumps(repo.as_uri())}\npath = "skills/answers"'
    lab.suite(f'{source}\n[contexts.skill]\nskills = ["answers"]\n[contexts.git]\nskills = ["theirs"]')
    show = ("--command", "tail -1 ~/.agents/skills/answers/SKILL.md", "--context", "skill,git", "--reps", 1)
    assert "cohortlab lock" in lab.refuses("run", *show)
    lab.cli("lock", "2026w39", "--suite", "demo")
    trials = lab.run(*show)
    assert {each["context"]: lab.stdout(each).strip() for each in trials} == {"skill": "Local", "git": "September"}
    assert len({each["context_parts"]["skill:answers"] for each in trials}) == 2


@slow
def test_a_skill_can_come_from_an_installed_package(lab):
    lab.eval()
    folder = "/node_modules/sdk/skills/answers"
    lab.write({"evals/demo/setup.sh": f"mkdir -p {folder}\ncat > {folder}/SKILL.md <<E\n{SKILL.format('Shipped')}E\n"})
    lab.suite('setup = "setup.sh"\n[skills.shipped]\npackage = "sdk"\npath = "skills/answers"')
    assert lab.stdout(lab.command("tail -1 ~/.claude/skills/answers/SKILL.md", "--context", "skill")) == "Shipped\n"


def test_a_skills_entry_needs_its_description_beside_its_name():
    skill = Skill("pdf-tools", "Use this for <PDF> files & forms.", "")
    assert skill.is_listed_in("<name>pdf-tools</name>\n<description>Use this for &lt;PDF&gt; files &amp; forms.")
    assert not skill.is_listed_in("See pdf-tools for more.")


def test_an_experiment_builds_on_a_preset_and_cannot_take_the_harnesss_variables(lab):
    lab.eval()
    lab.write({"evals/presets.toml": '[cheap]\nagent = "codex"\nmodel = "gpt-5.5"\nreps = 7'})
    lab.suite('[experiments.mine]\npreset = "cheap"\nmodel = "gpt-5.4"')
    (cell,) = json.loads(lab.cli("run", "--dry-run", "--json").stdout)["cells"]
    assert (cell["agent"], cell["model"], cell["reps"]) == ("codex", "gpt-5.4", 7)
    lab.suite('[experiments.mine]\nenv = { HTTPS_PROXY = "x" }')
    assert "HTTPS_PROXY is set by the harness" in lab.refuses("run", "--dry-run")
    lab.suite('[experiments.mine]\nagent = "gemini"\neffort = "high"')
    assert "sets `effort`, which gemini does not have" in lab.refuses("run", "--dry-run")


def test_variants_share_a_prompt_and_frontmatter_filters_them(lab):
    lab.suite('[frontmatter.framework]\nvalues = ["Next.js", "React Native"]\nrequired = true')
    variants = {
        "variants/next/PROMPT.md": "---\nframework: next.js\n---",
        "variants/native/PROMPT.md": "---\nframework: react_native\n---",
    }
    lab.eval("auth/add", files=variants)
    cells = json.loads(lab.cli("run", "--dry-run", "--json", "--where", "framework=React-Native").stdout)["cells"]
    assert [cell["eval"] for cell in cells] == ["auth/add/native"]
    lab.write({"evals/demo/auth/add/variants/next/PROMPT.md": "---\nframework: Nuxt.js\n---"})
    assert "Did you mean 'Next.js'?" in lab.refuses("list")
