"""Small results files, written as the harness writes them."""

import contextlib
import io
import itertools
import json
import subprocess
import sys
from unittest import mock

from cohortlab.cli import main
from cohortlab.results.records import RunRecord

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
    """Without a `role`, as a164cc2 wrote them."""
    packages = [{"ecosystem": "python", "name": "sdk", "version": "1.0"}]
    times = {"started_at": "2026-10-01T12:00:00Z", "finished_at": "2026-10-01T13:00:00Z"}
    usual = {**times, "cohort": "2026w39", "environments": [{"env_id": "env1", "packages": packages}]}
    record = RunRecord.model_validate({**usual, **fields, "trials": trials})
    lab.write({f"results/{name}/results.json": record.model_dump_json(exclude={"role"} - fields.keys()).encode()})


def cell(passes, n, **fields):
    """`n` graded trials, reps 1 to `n`, of which the first `passes` pass."""
    return [trial("pass" if rep <= passes else "fail", rep=rep, **fields) for rep in range(1, n + 1)]


def environment(env_id, ecosystem="python", **versions):
    packages = [{"ecosystem": ecosystem, "name": name, "version": version} for name, version in versions.items()]
    return {"env_id": env_id, "packages": packages}


def ask(lab, *args, code=0):
    """As `lab.cli`, but within this process, for tests that run many quick commands."""
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(lab.root),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch.object(sys, "path", [*sys.path]),  # a command may add the lab to it
    ):
        done = subprocess.CompletedProcess(args, main([*map(str, args)]), out.getvalue(), err.getvalue())
    assert done.returncode == code and "Traceback" not in done.stderr, done
    return done


def query(lab, sql):
    return json.loads(ask(lab, "sql", "--json", sql).stdout)


def printed(lab, *args, code=0):
    """A command's output, with its spacing made plain."""
    return " ".join(lab.cli(*args, code=code).stdout.split())
