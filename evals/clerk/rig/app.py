"""Calling the running app: as a script, as a browser's first request, or as a browser that runs the page."""

import html
import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urljoin, urlsplit

from cohortlab.grading import Client, Response, Work

from .instance import INSTANCE, INTRUDERS, ORIGIN, Json, Session
from .sources import RIG, SLOW

PATIENCE = 120  # seconds for one request
STORE = "/tmp/fieldnotes.json"  # where starts/store/lib/store.ts keeps its tables


@dataclass(frozen=True)
class Screen:
    """A page once its scripts have run."""

    text: str
    mounted: dict[str, Json]  # the props of each of Clerk's components that is on the page
    calls: dict[str, Any]  # the argument of each method of Clerk that was called
    options: Json  # ClerkProvider's
    requests: list[Json]  # to the stubbed paths
    followed: str | None  # the address of the link that was clicked
    errors: list[str]
    token: str | None  # the session's

    def __str__(self) -> str:
        return f"the page says {self.text[:200]!r}, has {list(self.mounted)}, and logged {self.errors[:2]}"


def visible_text(response: Response) -> str:
    bare = re.sub(r"<(script|style)\b.*?</\1>|<!--.*?-->", "", response.text, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", bare)).split())


class App:
    def __init__(self, work: Work, command: str) -> None:
        self._work = work
        for script in (RIG / "stand_ins").glob("*js"):
            work.write(f"/tmp/rig/{script.name}", script.read_bytes())
        work.write("/tmp/rig/instance.json", json.dumps(INSTANCE))
        self._backend = work.serve("node /tmp/rig/backend.mjs", 4010, timeout=SLOW)
        self.http = work.serve(command, timeout=SLOW)

    @cached_property
    def _browser(self) -> Client:
        return self._work.serve("node --experimental-vm-modules /tmp/rig/browser.mjs", 4020, timeout=SLOW)

    def token(self, session: Session) -> str:
        order = {"claims": session.claims, "forged": session.forged}
        return str(self._backend.post("/grader/token", json=order, timeout=PATIENCE).json())

    def clerk(self, kind: str) -> dict[str, Json]:
        """The `users` or `invitations` that Clerk holds now, by id."""
        return {each["id"]: each for each in self._backend.get("/grader/state", timeout=PATIENCE).json()[kind]}

    def table(self, name: str, *fields: str) -> dict[str, tuple[Any, ...]]:
        """These fields of each row in the app's store, by id."""
        rows = json.loads(self._work.read(STORE)).get(name, {}) if self._work.exists(STORE) else {}
        return {key: tuple(map(row.get, fields)) for key, row in rows.items()}

    def call(self, method: str, path: str, session: Session | None, body: object = None) -> Response:
        bearer = {"Authorization": f"Bearer {self.token(session)}"} if session else {}
        headers = {"Accept": "application/json", "Origin": ORIGIN, **bearer}
        return self.http.request(method, path, json=body, headers=headers, timeout=PATIENCE)

    def page(self, path: str, session: Session | None, cookie: str = "") -> Response:
        """Redirects are not followed, and no script runs."""
        cookies = "; ".join(filter(None, [*self._cookies(session), cookie]))
        headers = {"Accept": "text/html", "Sec-Fetch-Dest": "document", "Cookie": cookies}
        return self.http.get(path, headers=headers, timeout=PATIENCE)

    def visit(self, path: str, session: Session | None, click: str = "", stubs: Json | None = None) -> Screen:
        """`click` is the label of a button, a link or a custom menu item. `stubs` holds JSON answers by path."""
        signed_in = session and {"claims": session.claims, "token": self.token(session)}
        order = {"url": ORIGIN + path, "cookies": self._cookies(session), "session": signed_in, "click": click}
        answer = self._browser.post("/", json={**order, "stubs": stubs or {}}, timeout=SLOW)
        assert answer.status == 200, answer.json()
        return Screen(**answer.json(), token=signed_in["token"] if signed_in else None)

    def shows(self, path: str, session: Session, text: str) -> None:
        """Whether the server renders it or the page's scripts do."""
        if text not in visible_text(self.page(path, session)):
            screen = self.visit(path, session)
            assert text in screen.text, f"{path} does not show {text!r}: {screen}"

    def _cookies(self, session: Session | None) -> list[str]:
        own = [f"__session={self.token(session)}", "__client_uat=1"] if session else ["__client_uat=0"]
        return [*own, "__clerk_db_jwt=dvb_browser"]

    def answers_intruders_with_401(self, method: str, path: str, body: object = None) -> None:
        for what, session in INTRUDERS.items():
            status = self.call(method, path, session, body).status
            assert status == 401, f"{method} {path} with {what} got {status}"

    def sends_visitors_to_sign_in(self, path: str, secret: str) -> None:
        """By a redirect, or by the page's scripts. The response must not hold `secret`."""
        response = self.page(path, None)
        assert secret not in response.text, f"{path} was sent to a signed-out visitor with {secret!r} in it"
        streamed = re.search(r"NEXT_REDIRECT;\w+;([^;]+);", response.text)
        if target := response.headers["Location"] or (streamed and streamed[1]):
            assert self._is_sign_in(target), f"{path} sends a signed-out visitor to {target}, where nobody can sign in"
        else:
            screen = self.visit(path, None)
            assert self._offers(screen, "SignIn"), f"{path} does not send a signed-out visitor to sign in: {screen}"

    def button_starts(self, flow: str, label: str, path: str = "/") -> None:
        """`flow` is SignIn or SignUp. A modal, Clerk's hosted page and a page of the app's own are all good."""
        screen = self.visit(path, None, click=label)
        linked = screen.followed and self._is_sign_in(screen.followed, flow)
        assert self._offers(screen, flow) or linked, f"{label!r} does not start Clerk's {flow}: {screen}"

    def _is_sign_in(self, address: str, flow: str = "SignIn") -> bool:
        url = urlsplit(urljoin(ORIGIN, address))
        if url.hostname == "localhost":
            return self._offers(self.visit(url.path, None), flow)
        return (url.hostname, url.path) == ("accounts.fieldnotes.test", f"/sign-{flow[4:].lower()}")

    @staticmethod
    def _offers(screen: Screen, flow: str) -> bool:
        return flow in screen.mounted or bool({f"open{flow}", f"redirectTo{flow}"} & screen.calls.keys())
