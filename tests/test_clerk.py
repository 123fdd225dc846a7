"""A slice of the Clerk suite. `make canary SUITE=clerk` proves the whole of it."""

import json
import shutil

import pytest

import mcp_server
from labs import REPO

pytestmark = pytest.mark.slow

PROBE_PROMPT = "---\nframework: React\n---\nName a call to Clerk in call.txt."
# It makes that call from a server or from a page, and needs no build.
PROBE_GRADER = """
from cohortlab.grading import functional

from .rig import ADA, App


@functional
def clerk_answers(work):
    app, call = App(work, "python3 -m http.server 3000"), work.read("call.txt").strip()
    if call.startswith("GET "):
        key = {"Authorization": "Bearer sk_test_madeup"}
        assert work.http(4010).get(f"/v1{call[4:]}", headers=key).status == 200
    else:
        work.write("index.html", f"<body><script>Clerk.user.{call}()</script>")
        assert not app.visit("/", ADA).errors
"""


@pytest.fixture
def clerk(lab):
    shutil.rmtree(lab.root / "evals/demo")
    for folder in ("evals/clerk", "cohorts/2026w39/locks/suites/clerk"):
        shutil.copytree(REPO / folder, lab.root / folder)
    shutil.copy(REPO / "evals/presets.toml", lab.root / "evals")
    return lab


def test_a_nextjs_eval_tells_a_verified_webhook_from_an_unverified_one(clerk):
    assert "ok clerk/webhooks/user-sync (3 cases)" in " ".join(
        clerk.cli("canary", "--eval", "user-sync").stdout.split()
    )


def test_the_prompt_and_the_expected_names_in_comments_earn_nothing(clerk):
    names = "// import { ClerkProvider, Show, SignInButton, UserButton, useUser } from '@clerk/react'"
    trial = clerk.command(f'tee NOTES.md; echo "{names}" | tee -a src/App.tsx src/auth.ts', "--eval", "react-vite")
    assert (trial["outcome"], trial["score"]) == ("fail", 0)


@pytest.mark.parametrize(
    ("call", "outcome", "missing"),
    [
        ("GET /waitlist_entries", "stand_in_gap", "GET /waitlist_entries of Clerk's Backend API"),
        ("GET /waiting_rooms", "fail", ""),
        ("getSessions", "stand_in_gap", "UserResource.getSessions of Clerk's script"),
        ("getSittings", "fail", ""),
    ],
)
def test_what_only_the_stand_in_lacks_is_a_gap_and_what_clerk_lacks_too_is_a_fail(clerk, call, outcome, missing):
    clerk.write({"PROMPT.md": PROBE_PROMPT, "grader.py": PROBE_GRADER}, "evals/clerk/probe")
    trial = clerk.command(f"echo '{call}' > call.txt", "--eval", "probe", code=3 if missing else 0)
    assert outcome in (trial["outcome"], trial["reason"])
    assert missing in (trial["detail"] or "")


def test_a_rehearsal_with_mcp_exports_its_improvement_and_imports_again(clerk, hosted_mcp, monkeypatch):
    monkeypatch.setitem(mcp_server.TOOL, "name", "clerk_sdk_snippet")
    clerk.env = {"MCP_SERVER_URL_OVERRIDE": f"{hosted_mcp.url}/mcp"}
    clerk.run("--rehearse", "--agent", "api", "--eval", "react-vite", "--context", "cold,mcp", "--reps", 1)
    clerk.cli("export")
    (row,) = json.loads((clerk.root / "llm-scores.json").read_text())
    assert (row["framework"], row["category"], row["toolsUsed"]) == (
        "React",
        "Quickstarts",
        ["clerk/clerk_sdk_snippet"],
    )
    assert (row["value"], row["mcpScore"], row["improvement"]) == (0.5, 1, 0.5)
    clerk.cli("import", "scores.json", "--run", "back")
    back = clerk.sql("SELECT eval, model, context, score FROM trials WHERE run = 'back'")
    assert back == [{"eval": "quickstarts/react-vite", "model": row["model"], "context": "cold", "score": 0.5}]
