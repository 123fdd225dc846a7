"""Every other command, in a small lab and in a large one."""

import json
import shutil

from aged_lab import AgedLab
from timing import COHORTLAB, medians

from measuring import once

QUICK = (
    "list",
    "run --dry-run",
    "lock 2026w39",
    "build",
    "status {after} --failed",
    "scorecard {after}",
    "scorecard --all --by package:duckdb",
    "scorecard {after} --against {before} --junit j.xml",
    "sql weekly.sql",
    "sql trials.sql --csv",
    "compare {before} {after}",
    "publish --run {after}",
    "view --run {after} --out page.html",
    "export --run {after} --out scores",
    "import theirs.json --run new",
    "init {folder}/new",
    "new starter/new",
    "shell sales_report -c true",
    "canary --eval {few}",
    "doctor --rehearse --eval {few}",
    "run --run answers --skip-existing",
    "view --run answers --details --out page.html",
)


def their_row(number):
    checks = [{"name": f"check {each}", "passed": True, "notes": f"saw {number} " * 20} for each in range(8)]
    display = {"agent": "claude-code", "modelProvider": "anthropic", "modelId": "m"}
    return {"experiment": "e", "experimentDisplay": display, "eval": f"eval-{number}", "passed": True, "checks": checks}


def times_in(folder, evals, runs, imported, few):
    """The two newest runs are over all evals, and the older ones over 20. Trials really run for the `few` alone."""
    lab = AgedLab(folder / "lab", evals)
    for _ in range(runs):
        lab.add_run(20)
    names = {"before": lab.add_run(evals), "after": lab.add_run(evals), "few": few, "folder": folder}
    theirs = json.dumps(list(map(their_row, range(imported))))
    lab.write({"weekly.sql": "FROM weekly", "trials.sql": "FROM trials", "theirs.json": theirs})
    lab.cli("canary", "--eval", few)
    lab.cli("run", "--agent", "answer", "--context", "cold", "--eval", few, "--run", "answers")

    def seconds(command):
        taken, _ = once([COHORTLAB, *(word.format(**names) for word in command.split())], lab.root)
        for made in (lab.root / "results/new", lab.root / "evals/starter/new", folder / "new"):
            shutil.rmtree(made, ignore_errors=True)
        return taken

    for command in QUICK:
        yield command, medians(3, own=lambda command=command: seconds(command))["own"]
    yield "regrade answers", seconds("regrade answers")


def measure(engine, folder):
    small = times_in(folder / "small", evals=3, runs=2, imported=200, few="starter")
    large = times_in(folder / "large", evals=1000, runs=500, imported=10_000, few="group_0")
    for (command, little), (_, much) in zip(list(small), large, strict=True):
        yield command, f"small {little:.2f} s, large {much:.2f} s"
