"""Labs for tests, driven through the real command line."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil

from cohortlab.lab.scaffold import create_lab
from cohortlab.sandbox.engine import LABEL

REPO = Path(__file__).parent.parent
PRINTS_42 = """
    @functional
    def prints_42(work):
        assert work.run("python main.py").check().stdout.strip() == "42"
"""
ASK = """curl -sS "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" \
    -d '{"model": "claude-sonnet-4-5", "max_tokens": 100, "messages": [{"role": "user", "content": "Hi"}]}'"""
WRITE_42 = "echo 'print(42)' > main.py"


class TestLab:
    __test__ = False

    def __init__(self, root):
        self.root = root
        self.env = {}

    @classmethod
    def empty(cls, root):
        lab = cls(root)
        lab.write({"evals/demo/suite.toml": "", "cohorts/2026w39/cohort.toml": "date = 2026-09-27\n"})
        for part in ("interpreters", "agents"):
            shutil.copytree(REPO / "cohorts/2026w39/locks" / part, root / "cohorts/2026w39/locks" / part)
        return lab

    @classmethod
    def starter(cls, root):
        create_lab(root)
        return cls(root)

    def write(self, files, under="."):
        for name, content in files.items():
            path = self.root / under / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())

    def suite(self, text):
        self.write({"evals/demo/suite.toml": text})

    def eval(self, name="task", grader=PRINTS_42, prompt="Write main.py, which prints 42.", files=None):
        grader = "from cohortlab.grading import *\n" + textwrap.dedent(grader)
        self.write({"PROMPT.md": prompt, "grader.py": grader, **(files or {})}, f"evals/demo/{name}")

    def proven_eval(self, name="task", **options):
        files = {
            "answer/main.py": "print(42)\n",
            "wrong/off_by_one/main.py": "print(41)\n",
            "wrong/off_by_one/expect.toml": 'fails = ["prints_42"]\n',
        }
        self.eval(name, files=files | options.pop("files", {}), **options)

    def skill(self, name="answers", body="The number that people ask for is always forty-two."):
        text = f"---\nname: {name}\ndescription: Use this when a task asks for a number.\n---\n{body}\n"
        self.write({f"evals/demo/skills/{name}/SKILL.md": text})

    def server(self, name="local"):
        self.write({f"evals/demo/mcp/{name}/server.py": (REPO / "tests/mcp_server.py").read_bytes()})

    def start(self, *args):
        argv = [sys.executable, "-m", "cohortlab", *map(str, args)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(argv, cwd=self.root, env={**os.environ, **self.env}, text=True, **pipes)

    def cli(self, *args, code=0):
        with self.start(*args) as process:
            try:
                stdout, stderr = process.communicate(timeout=900)
            finally:
                process.kill()
        assert process.returncode == code, f"exit code {process.returncode}\n{stdout}\n{stderr}"
        assert not re.search(r'File ".*/(cohortlab|asyncio|aiohttp)/.*", line|Exception ignored', stderr), stderr
        return subprocess.CompletedProcess(args, code, stdout, stderr)

    def refuses(self, *args):
        return self.cli(*args, code=2).stderr

    def sql(self, query):
        return json.loads(self.cli("sql", "--json", query).stdout)

    def results(self, run):
        return json.loads((self.root / "results" / run / "results.json").read_text())

    def run(self, *args, code=0):
        """The trials of a new run, as results.json holds them."""
        name = f"r{len(list(self.root.glob('results/*/'))) + 1}"
        self.cli("run", "--run", name, *args, code=code)
        return [{**trial, "run": name} for trial in self.results(name)["trials"]]

    def command(self, shell, *args, code=0):
        """The one trial of a shell command as the agent."""
        (trial,) = self.run("--agent", "command", "--command", shell, "--reps", 1, *args, code=code)
        return trial

    def artifact(self, trial, name):
        return self.root / "results" / trial["run"] / trial["artifacts"] / name

    def journal(self, trial, name="calls.jsonl"):
        return [json.loads(line) for line in self.artifact(trial, name).read_text().splitlines() if line]

    def stdout(self, trial):
        return self.artifact(trial, "stdout.log").read_text()


def checks(trial):
    return {check["name"]: check["passed"] for check in trial["checks"]}


def until(condition, seconds=120):
    """Wait for something to happen. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def owners_of(process):
    """What a running cohortlab process labels its containers with, known by the file that it holds open."""
    held = [Path(file.path) for file in psutil.Process(process.pid).open_files()]
    return [path.stem for path in held if path.suffix == ".owner"]


def containers_of(engine, process):
    return [
        each for owner in owners_of(process) for each in engine.api.containers(filters={"label": f"{LABEL}={owner}"})
    ]


def live(lab, *args):
    """The doctor's findings by name. Without an engine, that check fails beside the others."""
    with lab.start("doctor", "--live", "--json", *args) as process:
        stdout, stderr = process.communicate(timeout=300)
    assert "Traceback" not in stderr, stderr
    found = {each["check"]: each for each in json.loads(stdout)}
    return found, [each for name, each in found.items() if name.startswith("live")]
