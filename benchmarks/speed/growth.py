"""How time and memory grow with a run's size, and what a small change rebuilds."""

import re
import shutil
import uuid

from peers import AGENT, our_trials, small_lab

from labs import TestLab


def trials(engine, folder):
    """With a static check, so one container for each trial."""
    lab, _ = small_lab(folder, "wrote_it = file_exists('n')")
    for count in (300, 3000):
        seconds, memory = our_trials(lab, count)
        yield f"{count:,} trials", f"{seconds:.0f} s, {1000 * seconds / count:.0f} ms each, {memory} MB"


def workspaces(engine, folder):
    lab, _ = small_lab(folder)
    for size in (50, 500):
        fill = f"head -c {size}M /dev/urandom | split -b 5M"
        seconds, memory = our_trials(lab, 1, f"{AGENT}; {fill}")
        yield f"a {size} MB workspace", f"{seconds:.1f} s, {memory} MB"
        shutil.rmtree(lab.root / "results")


def rebuilds(engine, folder):
    lab = TestLab.starter(folder)

    def built():
        return re.findall(r"Building (cohortlab/([\w-]+):\w+)", lab.cli("build").stderr)

    built()
    with (lab.root / "evals/starter/skills/duckdb-python/SKILL.md").open("a") as skill:
        skill.write("One more line.\n")
    yield "one skill line changed", f"rebuilt: {', '.join(name for _, name in built()) or 'nothing'}"
    suite = lab.root / "evals/starter/suite.toml"
    suite.write_text(suite.read_text().replace('["duckdb"]', '["duckdb", "six"]', 1))
    lab.cli("lock", "2026w39", "--suite", "starter")
    with (lab.root / "cohorts/2026w39/locks/suites/starter/python/requirements.txt").open("a") as lock:
        lock.write(f"# {uuid.uuid4()}\n")  # so that no earlier run of this benchmark has built it
    yield "one package added", f"rebuilt: {', '.join(name for _, name in built()) or 'nothing'}"
