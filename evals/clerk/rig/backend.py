"""The grader's side of the stand-in for Clerk's Backend API."""

import io
import json
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cohortlab.grading import Work

from .instance import INSTANCE, Json
from .sessions import Session
from .sources import RIG, SLOW


class Backend:
    def __init__(self, work: Work) -> None:
        with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as stand_ins:
            stand_ins.add(RIG / "stand_ins", "rig")
        work.run("rm -rf /tmp/rig && tar -xC /tmp", stdin=archive.getvalue()).check()
        work.write("/tmp/rig/instance.json", json.dumps(INSTANCE))
        self._server = work.serve("node /tmp/rig/backend.mjs", 4010, timeout=SLOW)

    def token(self, session: Session) -> str:
        records = None if session.forged or session.expired else session.records
        return str(self._ask("token", claims=session.claims, forged=session.forged, records=records))

    def holds(self, kind: str) -> dict[str, Json]:
        """Clerk's `users` or `invitations`, by id."""
        return {each["id"]: each for each in self._ask("state")[kind]}

    @property
    def calls(self) -> list[str]:
        """The app's requests so far, apart from those for the signing keys."""
        return list(self._ask("state")["calls"])

    @contextmanager
    def outage(self) -> Iterator[None]:
        """Meanwhile, Clerk answers 500 to every request that would change something."""
        self._ask("outage", on=True)
        try:
            yield
        finally:
            self._ask("outage", on=False)

    def _ask(self, what: str, **order: object) -> Any:
        return self._server.post(f"/grader/{what}", json=order, timeout=SLOW).json()
