"""The report on this machine, which reads a trial's files only when its page is opened."""

import json
import secrets
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from cohortlab.errors import CohortlabError, LabError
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
