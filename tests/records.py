"""Small results files, written as the harness writes them."""

import itertools

from cohortlab.history.records import RunRecord

_numbers = itertools.count()


def trial(outcome="pass", **fields):
    number = next(_numbers)
    usual = {
        "suite": "demo",
        "eval": "task",
        "experiment": "e",
        "agent": "command",
        "context": "cold",
        "env_id": "env1",
    }
    return {"trial_id": f"t{number}", "rep": number, "cohort": "2026w39", "outcome": outcome, **usual, **fields}


def write_run(lab, name, trials, **fields):
    packages = [{"ecosystem": "python", "name": "sdk", "version": "1.0"}]
    times = {"started_at": "2026-10-01T12:00:00Z", "finished_at": "2026-10-01T13:00:00Z"}
    usual = {**times, "cohort": "2026w39", "environments": [{"env_id": "env1", "packages": packages}]}
    record = RunRecord.model_validate({**usual, **fields, "trials": trials})
    lab.write({f"results/{name}/results.json": record.model_dump_json().encode()})


def cell(passes, n, **fields):
    """`n` graded trials, reps 1 to `n`, of which the first `passes` pass."""
    return [trial("pass" if rep <= passes else "fail", rep=rep, **fields) for rep in range(1, n + 1)]


def environment(env_id, ecosystem="python", **versions):
    packages = [{"ecosystem": ecosystem, "name": name, "version": version} for name, version in versions.items()]
    return {"env_id": env_id, "packages": packages}


def printed(lab, *args, code=0):
    """A command's output, with its spacing made plain."""
    return " ".join(lab.cli(*args, code=code).stdout.split())
