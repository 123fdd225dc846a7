"""Timing whole commands."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COHORTLAB = Path(sys.executable).with_name("cohortlab")


def once(argv, cwd, env=None):
    """Seconds, and the process's peak memory in MB."""
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, argv)), cwd=cwd, env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = status
        if status:
            output.seek(0)
            sys.exit(f"{argv} failed:\n{output.read().decode()[-3000:]}")
    return seconds, usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def medians(rounds, **actions):
    """Each action returns seconds. They take turns, so that a disturbance meets them all."""
    times = [{name: action() for name, action in actions.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in times) for name in actions}
