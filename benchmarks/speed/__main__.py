"""Measures the figures of docs/performance.md. On a quiet machine: `make bench [PARTS="peers gateway"]`."""

import compileall
import os
import sys
import tempfile
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(REPO / "tests"))

import commands
import first_byte
import growth
import peers
import scorecards

from cohortlab.sandbox.engine import connected
from cohortlab.text import table

PARTS = {
    "peers": peers.measure,
    "gateway": first_byte.measure,
    "history": scorecards.measure,
    "commands": commands.measure,
    "rebuild": growth.rebuilds,
    "workspace": growth.workspaces,
    "trials": growth.trials,
}

if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"No part {unknown.pop()}. Choose from: {', '.join(PARTS)}.")
compileall.compile_dir(REPO / "harness", quiet=1)  # as an install does, and as Harbor's is
with connected(start=True) as engine:
    print(f"Docker {engine.info['ServerVersion']}, {engine.info['NCPU']} CPUs, load {os.getloadavg()[0]:.1f}")
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            print(f"\n{table((name, 'measured'), list(PARTS[name](engine, Path(folder))))}", flush=True)
