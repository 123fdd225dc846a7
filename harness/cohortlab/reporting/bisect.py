"""What bisect found."""

import textwrap
from collections.abc import Sequence

from cohortlab.reporting import Report
from cohortlab.reporting.scorecard import REHEARSAL
from cohortlab.studies.bisect.findings import CONTROL, Culprit, Findings, SwapResult, Unnarrowed
from cohortlab.text import change, count, money, some, table

UNEXPLAINED = {
    "not_saved": "No passing work of {before} is saved on this machine for: {cells}.",
    "calls_models": "Grading the saved work calls real models, which bisect does not pay for: {cells}.",
    "ungraded": "The saved work could not be graded on both environments, so no cause is named: {cells}.",
    "fails_on_its_own": "The saved work now fails with {before}'s own packages too, so no cause is named: {cells}.",
    "unsteady": "The same work passed and failed on one environment, so no package is named: {cells}.",
    "still_passes": "The saved work still passes with {after}'s packages, so no package broke it: {cells}.",
}
TOGETHER = {"resolve": "only resolve together", "break": "only break the work together"}
# One hash covers all of these, so the records do not say which part changed.
WHOLE_NAMES = {"grader": "grader (or another of the suite's files)"}


class Bisection(Findings, Report):
    def __str__(self) -> str:
        parts = [*map(_culprit, self.culprits), *map(_unnarrowed, self.unnarrowed), *unexplained(self)]
        if self.swaps:
            parts.append(_swaps(self.swaps))
        if self.not_swapped:
            names = [WHOLE_NAMES.get(name, name) for name in self.not_swapped]
            parts.append(f"These differ, and cannot be swapped: {some(names, len(names))}.")
        elif self.still_passes and not self.swaps:
            parts.append("Nothing recorded differs for those cells, which leaves the provider or chance.")
        if not parts:
            return f"No cell passes less often in {self.after} than in {self.before}: there is nothing to bisect."
        return "\n\n".join([*parts, f"Model spend: {money(self.spent_usd)}"])


def unexplained(report: Findings) -> list[str]:
    """A paragraph for each kind of cell whose work no package was seen to break."""
    changed = [f"{WHOLE_NAMES.get(name, name)}: {some(details)}" for name, details in report.changed_since.items()]
    since = [f"Changed since {report.before}:", *(f"  {line}" for line in changed)]
    unchanged = ["Nothing recorded has changed since, so its grade varies, or depends on what no record shows."]
    more = {
        "ungraded": [textwrap.indent(error, "  ") for error in report.grading_errors],
        "fails_on_its_own": since if changed else unchanged,
    }
    return [
        "\n".join([text.format(**vars(report), cells=some(cells)), *more.get(key, ())])
        for key, text in UNEXPLAINED.items()
        if (cells := getattr(report, key))
    ]


def cause_in_words(culprit: Culprit) -> str:
    return culprit.change + (f", which {TOGETHER[culprit.together]}" if culprit.together else "")


def unnarrowed_in_words(found: Unnarrowed) -> str:
    """In one line, to stand where a cause would."""
    return f"a change that bisect could not narrow down, so no cause is named ({' '.join(found.reason.split())})"


def _unnarrowed(found: Unnarrowed) -> str:
    reason, _, message = found.reason.partition("\n")
    lines = ["The search could not narrow this down, so it names no cause.", f"Broken: {'; '.join(found.breaks)}"]
    if found.suspects:
        lines.append(f"It had {count(len(found.suspects), 'difference')} left: {some(found.suspects)}.")
    lines += [reason, "", textwrap.indent(message, "  ")] if message else [f"{reason}."]
    return "\n".join([*lines, "", "The work's own failure:", "", textwrap.indent(found.error, "  ")])


def _culprit(culprit: Culprit) -> str:
    lines = [f"Cause: {cause_in_words(culprit)}", f"Breaks: {'; '.join(culprit.breaks)}"]
    if culprit.untried:
        lines.append(
            f"It may be a release in between, which could not be installed or graded: {some(culprit.untried)}."
        )
    if culprit.alongside:
        lines.append(f"Changed with it: {some(culprit.alongside)}.")
    if culprit.data_format:
        lines.append(
            "The saved work holds data that the earlier version may have written, so the break may lie in the data "
            "format rather than in the code."
        )
    return "\n".join([*lines, "", textwrap.indent(culprit.error, "  ")])


def _swaps(swaps: Sequence[SwapResult]) -> str:
    rows = [(swap.factor, swap.arm, swap.trials, money(swap.price_usd), _result(swap)) for swap in swaps]
    lines = [
        "The control runs the earlier setup afresh, and is set against the earlier run.",
        "Each swap takes one factor from the later run, and is set against the control.",
        *([REHEARSAL] * any(swap.rehearsal for swap in swaps)),
        "",
    ]
    lines += [table(("swap", "of", "trials", "about", "result"), rows), ""]
    if not any(swap.run for swap in swaps):
        prices = [swap.price_usd for swap in swaps]
        total = "at a cost that is not known" if None in prices else f"for about {money(sum(filter(None, prices)))}"
        lines.append(f"To run these {count(sum(swap.trials for swap in swaps), 'trial')}, {total}, add --budget USD.")
    elif guilty := [swap for swap in swaps if swap.is_cause]:
        lines += [f"Cause: {swap.factor} ({some(swap.details)}), in {swap.arm}" for swap in guilty]
    elif untested := [f"{swap.factor} in {swap.arm}" for swap in swaps if not _is_a_test(swap)]:
        lines.append(f"Some swaps did not run as planned, so these are not ruled out: {'; '.join(untested)}.")
    else:
        lines.append(
            "No swap alone shows a drop beyond noise. If the control dropped too, that leaves the provider or chance. "
            "If not, it may take more reps, or two factors together."
        )
    return "\n".join(lines)


def _is_a_test(swap: SwapResult) -> bool:
    """Of its factor alone, with all its grades. A control tests none, and may differ from the earlier run."""
    alone = bool(swap.change is not None and swap.took_effect and not swap.also_changed)
    return not swap.ungraded and (swap.factor == CONTROL or alone)


def _result(swap: SwapResult) -> str:
    if swap.change is None or swap.low is None or swap.high is None:
        return f"no grade; see `cohortlab status {swap.run}`" if swap.run else "not run"
    confounded = f", confounded with {', '.join(swap.also_changed or ())}" * bool(swap.also_changed)
    unswapped = ", with the factor unchanged" * (not swap.took_effect)
    ungraded = f", with no grade for {count(swap.ungraded or 0, 'trial')}" * bool(swap.ungraded)
    return f"{change(swap.change, swap.low, swap.high)}{confounded}{unswapped}{ungraded} in {swap.run}"
