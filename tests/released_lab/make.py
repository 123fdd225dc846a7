"""Writes lab.tar.xz and views.json with the cohortlab that is installed. README.md says which one that must be."""

import json
import shutil
import sys
import tarfile
import tempfile
import threading
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from labs import ASK, PRINTS_42, TestLab, until  # noqa: E402
from provider import Provider, error, says  # noqa: E402

AGENT = ("--command", f'{ASK} && if ls ~/.agents/skills; then n=42; else n=41; fi && echo "print($n)" > main.py')
ARMS = ("--suite", "demo", "--context", "cold,skill", "--concurrency", 1)
NOTES = """
    [services.notes]
    command = "python server.py 5001"
    ports = [5001]
    seed = "cp /srv/remote/note note"
    save = "cat note"
    restore = "cat > note"
"""
CHANGED = """
    @functional
    def changed_the_note(work):
        assert work.http(5001).get("/").text == "changed"
"""
IMPORTED = [
    {"story": "u1", "runner": "claude_code", "context_level": context, "rep": 1, "pass": passed, "static_pass": passed}
    | {"timestamp": "2026-09-29T10:00:00Z", "tokens_in": 900, "cost_usd": 0.25, "environment": {"pixeltable": "0.7.8"}}
    for context, passed in (("cold", False), ("skill", True))
]


def write_lab(lab):
    shutil.rmtree(lab.root / "cohorts/2026w39/locks/agents")
    lab.suite('[judge]\nmodel = "gpt-4o"\n')
    lab.skill()
    lab.proven_eval()
    lab.eval("judged", grader='wrote = file_exists("main.py")\nis_short = judge("Is the program short?")\n')
    server = (HERE.parent / "note_service.py").read_bytes()
    task = {"PROMPT.md": "Change the note.", "remote/note": "seeded"}
    lab.write({"suite.toml": NOTES, "services/notes/server.py": server}, "evals/notes")
    lab.write(task | {"grader.py": "    from cohortlab.grading import *\n" + CHANGED}, "evals/notes/change")
    lab.write({"elsewhere.json": json.dumps(IMPORTED)})


def make_runs(lab, provider):
    verdict = json.dumps({"reason": "It is one line.", "yes": True})
    provider.respond = lambda request: says(request, verdict if "completions" in request.path else "Done.")
    lab.env = provider.env
    lab.cli("import", "elsewhere.json", "--run", "imported")
    lab.cli("run", "--run", "rehearsal", "--rehearse", "--agent", "api", "--eval", "task", "--reps", 1, *ARMS)
    lab.cli(
        "run", "--run", "service", "--suite", "notes", "--command", "curl -s localhost:5001 -d changed", "--reps", 1
    )

    provider.first(error(400, "malformed"))
    lab.cli("run", "--run", "measured", *AGENT, *ARMS, "--reps", 2, "--budget", 0.034, code=3)
    lab.proven_eval(grader=PRINTS_42 + '\n    wrote = file_exists("main.py")\n')
    lab.cli("regrade", "measured", "--run", "measured-again", code=3)

    asked, killed = len(provider.requests), threading.Event()
    provider.first(says, says, lambda request: killed.wait(120) and says(request))
    with lab.start("run", "--run", "killed", *AGENT, *ARMS, "--eval", "task", "--reps", 2) as process:
        until(lambda: len(provider.requests) == asked + 3, 600)
        process.kill()
    killed.set()
    lab.cli("regrade", "killed", "--run", "killed-again")


def keep(lab):
    names = lab.sql("SELECT view_name FROM duckdb_views() WHERE NOT internal AND schema_name = 'main' ORDER BY ALL")
    views = {row["view_name"]: lab.sql(f"FROM {row['view_name']} ORDER BY ALL") for row in names}
    parts = [f'"{name}": [\n' + ",\n".join(map(json.dumps, rows)) + "\n]" for name, rows in views.items()]
    (HERE / "views.json").write_text("{\n" + ",\n".join(parts) + "\n}\n")

    def unowned(entry):
        return None if "__pycache__" in entry.name else entry.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(HERE / "lab.tar.xz", "w:xz") as archive:
        for folder in ("cohorts", "evals", "results"):
            archive.add(lab.root / folder, folder, filter=unowned)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Provider() as provider:
        lab = TestLab.empty(Path(scratch) / "lab")
        write_lab(lab)
        make_runs(lab, provider)
        keep(lab)
