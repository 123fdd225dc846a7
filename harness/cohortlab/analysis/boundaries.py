"""The boundaries of a group-sequential test with evenly spaced looks, by Lan and DeMets's error spending."""

import math
from collections import defaultdict
from functools import cache

from cohortlab.analysis.intervals import NORMAL

STEP = 0.2  # of the grid, in standard deviations of what one look adds
REACH = 30  # grid steps that one look can move the sum
MISSED = 0.10  # the share of real lifts, of the size that the plan can detect, that may be given up on


@cache
def boundaries(looks: int, alpha: float, skip_first: bool) -> list[tuple[float, float]]:
    """For each look, the z under which to give up and the z over which the lift is real.

    Both errors are spent as the square of the share of looks taken. The upper boundary does not count on giving up,
    so it still holds for an arm that runs on while another is unsettled.
    """
    upper = _upper_boundary(looks, alpha, skip_first)
    detectable = upper[-1] + NORMAL.inv_cdf(1 - MISSED)
    shortfalls = _upper_boundary(looks, MISSED, skip_first)
    lower = [detectable * math.sqrt(look / looks) - shortfalls[look - 1] for look in range(1, looks)]
    return list(zip([*map(min, lower, upper), -math.inf], upper, strict=True))  # at the cap, nothing is left to give up


def _upper_boundary(looks: int, error: float, skip_first: bool) -> list[float]:
    """Follows the distribution of a driftless sum over the paths that have not yet crossed."""
    moves = {move: NORMAL.pdf(move * STEP) * STEP for move in range(-REACH, REACH + 1)}
    mass, spent, found = {0: 1.0}, 0.0, []
    for look in range(1, looks + 1):
        edge = math.inf
        if look > 1 or not skip_first:
            allowance = error * (look / looks) ** 2 - spent
            edge, spent = _edge(mass, allowance), spent + allowance
        found.append(edge / math.sqrt(look))
        moved: dict[int, float] = defaultdict(float)
        for point, weight in mass.items():
            for move, chance in moves.items():
                moved[point + move] += weight * chance
        kept = {point: weight * min(1, edge / STEP - point + 0.5) for point, weight in moved.items()}
        mass = {point: weight for point, weight in kept.items() if weight > 1e-12}
    return found


def _edge(mass: dict[int, float], allowance: float) -> float:
    """The value that the next look's sum exceeds with just this chance."""
    low, high = 0.0, max(mass) * STEP + 10
    for _ in range(30):
        middle = (low + high) / 2
        crossing = sum(weight * NORMAL.cdf(point * STEP - middle) for point, weight in mass.items())
        low, high = (middle, high) if crossing > allowance else (low, middle)
    return high
