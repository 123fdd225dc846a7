"""Telling a run to people who did not start it: as Markdown and a chart, or as a page."""

import threading
import webbrowser
from pathlib import Path

from cohortlab.errors import LabError, naming_the_file
from cohortlab.files import write_atomically
from cohortlab.history import choosing
from cohortlab.history.database import open_history
from cohortlab.notices import say
from cohortlab.options import PublishOptions, ViewOptions
from cohortlab.reporting import documents
from cohortlab.reporting.summary import Summary
from cohortlab.reporting.viewer.page import Details, render_page
from cohortlab.reporting.viewer.server import ReportServer


def publish(root: Path, options: PublishOptions) -> list[Path]:
    with open_history(root) as history:
        summary = Summary.of(history, options.run or choosing.newest_finished(history, not options.allow_rehearsal))
        choosing.refuse_a_replay(history, summary.name)
    if summary.rehearsal and not options.allow_rehearsal:
        raise LabError(
            f"The run {summary.name} is a rehearsal, which measures no model. Name a real one with --run, or add "
            "--allow-rehearsal to publish it marked as one."
        )
    if not summary.card.total["n"]:
        raise LabError(f"The run {summary.name} has no graded trial, so there is no result. Name another with --run.")
    marked = "" if summary.card.run["finished"] else ", marked as unfinished"
    names = documents.publish(root, summary)
    say(f"Published {summary.name}{marked}: {', '.join(names)}")
    return [root / name for name in names]


def view(root: Path, options: ViewOptions) -> Path | ReportServer:
    def page(run: str | None, details: Details = "served") -> str:
        with open_history(root) as history:
            summary = Summary.of(history, run or options.run or choosing.newest(history))
            others = history.rows("SELECT run FROM runs ORDER BY started_at DESC, run") if details == "served" else []
            return render_page(history, summary, details, [row["run"] for row in others])

    if options.out:
        text = page(None, "embedded" if options.details else "none")
        with naming_the_file(f"--out: {options.out}"):
            write_atomically(Path(options.out), text)
        say(f"Wrote {options.out}, {'with' if options.details else 'without'} transcripts, diffs and check output.")
        return Path(options.out)
    with open_history(root) as history:
        history.run(options.run or choosing.newest(history))
    try:
        server = ReportServer(root, options.port or 0, page)
    except (OSError, OverflowError) as error:
        raise LabError(f"--port: cannot listen on {options.port}: {error}. Choose another.") from None
    if not options.no_open:
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()  # some browsers block
    return server
