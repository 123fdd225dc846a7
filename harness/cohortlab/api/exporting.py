"""Exporting runs in other systems' formats."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from cohortlab.errors import LabError, naming_the_file
from cohortlab.files import write_atomically
from cohortlab.history import choosing
from cohortlab.history.choosing import why_unfinished
from cohortlab.history.database import open_history
from cohortlab.notices import say
from cohortlab.options import ExportOptions
from cohortlab.reporting.exports import BUILT_IN, left_out, render
from cohortlab.reporting.scorecard import REHEARSAL
from cohortlab.results.records import RunRecord
from cohortlab.results.run_folder import RunFolder


def export(root: Path, options: ExportOptions) -> str | list[Path]:
    name = options.format and (options.format if ":" in options.format else options.format.removesuffix(".json"))
    for_a_leaderboard = not name or name in BUILT_IN
    runs = _read_runs(root, options.run, for_a_leaderboard)
    texts = {each: render(each, runs) for each in ([name] if name else BUILT_IN)}
    if any(trial.rehearsal for run in runs.values() for trial in run.trials):
        say(REHEARSAL)
    if for_a_leaderboard:
        _account_for_trials(runs)
    if name:
        return [_write(Path(options.out), texts[name])] if options.out else texts[name]
    return [_write(Path(options.out or ".", f"{each}.json"), text) for each, text in texts.items()]


def _read_runs(root: Path, wanted: Sequence[str], for_a_leaderboard: bool) -> dict[str, RunRecord]:
    """For a leaderboard, no unfinished run has a `finished_at`, which is how its rows come to be marked."""
    with open_history(root) as history:
        names = list(dict.fromkeys(history.run(name)["run"] for name in wanted))
        if not names:
            names = [choosing.newest_finished(history, measured=True)]
            say(f"Exporting {names[0]}.")
        if history.overlap(names):
            raise LabError("Some of these runs graded the same work, which would count twice. Name only one of them.")
        for name in names if for_a_leaderboard else ():
            choosing.refuse_a_replay(history, name)
        unfinished = {name: why_unfinished(run) for name in names if not (run := history.run(name))["finished"]}
    runs = {name: RunFolder(root, name).read() for name in names}
    for name, why in unfinished.items():
        say(f"The run {name} is unfinished: {why}.")
        if for_a_leaderboard:
            runs[name] = runs[name].model_copy(update={"finished_at": None})
    return runs


def _account_for_trials(runs: Mapping[str, RunRecord]) -> None:
    """Refuses to put empty files in the place of a leaderboard's."""
    causes = left_out(runs)
    listed = ", ".join(f"{number:,} {cause}" for cause, number in causes.most_common())
    if causes.total() == sum(len(run.trials) for run in runs.values()):
        raise LabError(f"No trial can be exported ({listed or 'there is none'}). Name another run with --run.")
    if causes:
        say(f"Trials left out: {listed}.")


def _write(path: Path, text: str) -> Path:
    with naming_the_file(path, "Choose another place with --out."):
        write_atomically(path, text)
    say(f"Wrote {path}")
    return path
