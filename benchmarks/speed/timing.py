"""Timing whole commands."""

import statistics
import sys
from pathlib import Path

COHORTLAB = Path(sys.executable).with_name("cohortlab")


def medians(rounds, **actions):
    """Each action returns seconds. They take turns, so that a disturbance meets them all."""
    times = [{name: action() for name, action in actions.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in times) for name in actions}
