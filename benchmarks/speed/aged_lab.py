"""A lab with a past. Its records are copies of one real rehearsal's, so they have every field at its usual length."""

import datetime
import itertools
import json
import random
import shutil

from labs import TestLab

FIRST_DAY = datetime.datetime(2025, 1, 6, tzinfo=datetime.UTC)


class AgedLab(TestLab):
    def __init__(self, root, evals):
        """The starter lab, with its evals copied until there are this many."""
        super().__init__(TestLab.starter(root).root)
        self.cli("run", "--rehearse", "--reps", 1, "--run", "rehearsal")
        self.pattern, self.runs = self.results("rehearsal"), 0
        shutil.rmtree(root / "results/rehearsal")
        suite = root / "evals/starter"
        own = sorted({trial["eval"] for trial in self.pattern["trials"]})
        self.evals = {name: name for name in own}
        for number, name in zip(range(len(own), evals), itertools.cycle(own)):
            self.evals[copy := f"group_{number % 10}/{name}_{number}"] = name
            shutil.copytree(suite / name, suite / copy)

    def add_run(self, evals, reps=5):
        """Cold against the skill, a day after the last run. Each week, a few packages move."""
        self.runs += 1
        chance, day = random.Random(self.runs), FIRST_DAY + datetime.timedelta(days=self.runs)
        week = self.runs // 7
        environment = self.pattern["environments"][-1]
        packages = [
            {**package, "version": f"{package['version']}.{(week + number) // 40}"}
            for number, package in enumerate(environment["packages"])
        ]
        ids = {"env_id": f"{week:016x}", "os_id": f"{week:016o}"}
        like = {(trial["eval"], trial["outcome"]): trial for trial in self.pattern["trials"]}
        arms = {trial["context"]: trial for trial in self.pattern["trials"]}
        trials = []
        for name, context, rep in itertools.product(list(self.evals)[:evals], arms, range(1, reps + 1)):
            outcome = "pass" if chance.random() < (0.5 if context == "cold" else 0.7) else "fail"
            trials.append(
                like[self.evals[name], outcome]
                | {key: arms[context][key] for key in ("context", "context_hash", "context_parts")}
                | {"eval": name, "rep": rep, "artifacts": f"trials/starter/{name}/sonnet/{context}/{rep}", **ids}
                | {"trial_id": chance.randbytes(8).hex(), "rehearsal": False, "started_at": day.isoformat()}
                | {"cost_usd": chance.random(), "turns": chance.randrange(30), "duration_s": 300 * chance.random()}
            )
        header = {"started_at": day.isoformat(), "finished_at": day.isoformat(), "planned": len(trials)}
        record = self.pattern | header | {"environments": [environment | ids | {"packages": packages}]}
        name = f"run-{self.runs:04}"
        self.write({f"results/{name}/results.json": json.dumps(record | {"trials": trials}, separators=",:").encode()})
        return name
