"""The view command."""

import contextlib
import threading
import webbrowser
from argparse import Namespace

from cohortlab.cli.publish import summarise
from cohortlab.errors import LabError
from cohortlab.files import write_atomically
from cohortlab.history.database import open_history
from cohortlab.lab.root import find_root
from cohortlab.notices import say
from cohortlab.publishing import choosing
from cohortlab.viewer.page import Details, render_page
from cohortlab.viewer.server import ReportServer


def view(args: Namespace) -> int:
    root = find_root()

    def page(run: str | None, details: Details = "served") -> str:
        with open_history(root) as history:
            summary = summarise(history, root, run or args.run or choosing.newest(history))
            others = history.rows("SELECT run FROM runs ORDER BY started_at DESC, run") if details == "served" else []
            return render_page(history, root, summary, details, [row["run"] for row in others])

    if args.out:
        text = page(None, "embedded" if args.details else "none")
        try:
            write_atomically(args.out, text)
        except OSError as error:
            raise LabError(f"--out: {args.out}: {error.strerror}.") from None
        say(f"Wrote {args.out}, {'with' if args.details else 'without'} transcripts, diffs and check output.")
        return 0
    with open_history(root) as history:
        history.run(args.run or choosing.newest(history))
    try:
        server = ReportServer(root, args.port or 0, page)
    except (OSError, OverflowError) as error:
        raise LabError(f"--port: cannot listen on {args.port}: {error}. Choose another.") from None
    with server, contextlib.suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        say("The report is at that address until you press Ctrl-C. To share it, use --out FILE.")
        if args.open:
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()  # some browsers block
        server.serve_forever()
    return 0
