"""The report on this machine, which reads a trial's files only when its page is opened."""

import json
import secrets
import threading
import webbrowser
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from cohortlab.errors import CohortlabError, LabError, naming_the_file
from cohortlab.files import write_atomically
from cohortlab.history import choosing
from cohortlab.history.database import open_history
from cohortlab.notices import say
from cohortlab.options import ViewOptions
from cohortlab.reporting.summary import Summary
from cohortlab.reporting.viewer.page import Details, render_page
from cohortlab.results.run_folder import RunFolder


class ReportServer(ThreadingHTTPServer):
    """On loopback, and under a path that cannot be guessed: other users and other sites must not read transcripts.

    It serves `url` from a thread, until the end of a `with` block or of the process.
    """

    def __init__(self, root: Path, port: int, page: Callable[[str | None], str]) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.root, self.page = root, page
        self.prefix = f"/{secrets.token_urlsafe(16)}/"
        self.url = f"http://127.0.0.1:{self.server_port}{self.prefix}"
        self.reading = threading.Lock()  # one process refreshes the database once at a time
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, path: str, query: dict[str, str]) -> tuple[str, str]:
        if path == self.prefix:
            with self.reading:
                return "text/html", self.page(query.get("run"))
        if path == f"{self.prefix}trial":
            from cohortlab.reporting.viewer.details import details_of  # it loads all of grading

            run, _, trial_id = query.get("id", "").partition("/")
            if run in RunFolder.fingerprints(self.root) and (stored := RunFolder(self.root, run)).exists:
                for trial in stored.record.trials:
                    if trial.trial_id == trial_id:
                        return "application/json", json.dumps(details_of(stored, trial))
        raise LabError("There is no such page. Open the address that `cohortlab view` printed.")


class Handler(BaseHTTPRequestHandler):
    server: ReportServer

    def do_GET(self) -> None:
        address, status = urlsplit(self.path), HTTPStatus.OK
        try:
            kind, text = self.server.answer(address.path, dict(parse_qsl(address.query)))
        except CohortlabError as error:
            status, kind, text = HTTPStatus.NOT_FOUND, "text/plain", str(error)
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(text.encode(errors="replace"))

    def log_message(self, format: str, *args: object) -> None:
        """The terminal keeps the address in sight."""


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
