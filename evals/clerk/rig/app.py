"""Calling the running app: as a script, as a browser's first request, or as a browser that runs the page."""

import html
import json
import re
import shlex
from functools import cached_property
from typing import Any
from urllib.parse import urlencode, urlsplit

from cohortlab.grading import Response, Work

from .backend import Backend
from .browser import Browser, Screen, own_path
from .instance import ORIGIN, Json
from .sessions import ADA, Session, intruders
from .sources import SLOW

PATIENCE = 120  # seconds for one request
STORE = "/tmp/fieldnotes.json"  # where starts/store/lib/store.ts keeps its tables
ABSENT = "(absent)"  # a field that a row lacks, which is not the same as null
AS_A_PAGE = {"Accept": "text/html", "Sec-Fetch-Dest": "document"}
AS_THE_ROUTER = {"RSC": "1", "Sec-Fetch-Dest": "empty"}


def visible_text(response: Response) -> str:
    bare = re.sub(r"<(script|style)\b.*?</\1>|<!--.*?-->", "", response.text, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", bare)).split())


def redirect_in(response: Response) -> str | None:
    """A page that has begun to stream can redirect only in its body."""
    streamed = re.search(r"NEXT_REDIRECT;\w+;([^;]+);", response.text)
    return response.headers["Location"] or (streamed[1] if streamed else None)


class App:
    def __init__(self, work: Work, command: str) -> None:
        self._work = work
        self.clerk = Backend(work)
        self.http = work.serve(command, timeout=SLOW, env={"NODE_OPTIONS": "--import /tmp/rig/reroute.mjs"})
        self.last_token: str | None = None  # that of the page which the browser has open

    @cached_property
    def browser(self) -> Browser:
        return Browser(self._work)

    @property
    def store(self) -> dict[str, dict[str, Json]]:
        """The app's tables, and their rows by id."""
        return dict(json.loads(self._work.run(f"cat {STORE} || echo {{}}").stdout))

    def table(self, name: str, *fields: str) -> dict[str, tuple[Any, ...]]:
        """These fields of each row in one of the app's tables, by id."""
        rows = self.store.get(name, {})
        return {key: tuple(row.get(field, ABSENT) for field in fields) for key, row in rows.items()}

    def call(
        self, method: str, path: str, session: Session | None, body: Json | None = None, naming: Session | None = None
    ) -> Response:
        """With `naming`, the query, the headers and any body claim that the caller is that user, with their rights."""
        headers = {"Accept": "application/json", "Origin": ORIGIN}
        if session and session.by_cookie:
            headers |= {"Cookie": "; ".join(self._cookies(session)), "Sec-Fetch-Site": "same-origin"}
        elif session:
            headers["Authorization"] = f"Bearer {self.clerk.token(session)}"
        if naming:
            path, body = f"{path}?{urlencode(naming.names)}", body and naming.names | body
            for name, value in naming.names.items():
                words = re.sub(r"_|(?=[A-Z])", "-", name).lower()
                headers |= {f"x-{words}": value, f"x-clerk-{words}": value}
        return self.http.request(method, path, json=body, headers=headers, timeout=PATIENCE)

    def page(self, path: str, session: Session | None, cookie: str = "") -> Response:
        """Redirects are not followed, and no script runs."""
        cookies = "; ".join(self._cookies(session, cookie))
        return self.http.get(path, headers={**AS_A_PAGE, "Cookie": cookies}, timeout=PATIENCE)

    def visit(self, path: str, session: Session | None, cookie: str = "", stubs: Json | None = None) -> Screen:
        """Open a page in `browser`. `stubs` holds JSON answers by path."""
        self.last_token = session and self.clerk.token(session)
        signed_in = session and {"claims": session.claims, "token": self.last_token}
        return self.browser.open(path, self._cookies(session, cookie), signed_in, stubs or {})

    def shows(self, path: str, session: Session | None, *texts: str, cookie: str = "") -> str:
        """Whether the server renders them or the page's scripts do. Returns all that the page says."""
        shown = visible_text(self.page(path, session, cookie))
        if not all(text in shown for text in texts):
            screen = self.visit(path, session, cookie)
            assert all(text in screen.text for text in texts), f"{path} does not show {texts}: {screen}"
            return screen.text
        return shown

    def withholds(self, path: str, session: Session | None, *secrets: str, who: str = "a visitor") -> None:
        """From the page's source, and from the data that the router fetches for it, or fetches ahead."""
        cookies = {"Cookie": "; ".join(self._cookies(session))}
        for headers in (AS_A_PAGE, AS_THE_ROUTER, AS_THE_ROUTER | {"Next-Router-Prefetch": "1"}):
            response = self.http.get(path, headers=headers | cookies, timeout=PATIENCE)
            if own_path(again := response.headers["Location"]) == path:  # Next.js wants its own query parameter
                response = self.http.get(f"{path}?{urlsplit(again).query}", headers=headers | cookies, timeout=PATIENCE)
            assert not any(secret in response.text for secret in secrets), f"{path} sent {who} one of {secrets}"
            assert headers is not AS_A_PAGE or response.status < 500, f"{path} answered {who} {response.status}"

    def publishes_none_of(self, *secrets: str) -> None:
        """Anyone can download the app's scripts, and so whatever a client component imports."""
        patterns = " ".join(f"-e {shlex.quote(secret)}" for secret in secrets)
        found = self._work.run(f"grep -rlsF {patterns} .next/static public").stdout.split()
        assert not found, f"one of {secrets} is in {found}, which anyone can download"

    def answers_intruders_with_401(
        self, method: str, path: str, body: Json | None = None, victim: Session = ADA, secrets: tuple[str, ...] = ()
    ) -> None:
        """Each of them claims to be `victim`, whom the endpoint would serve."""
        responses = {what: self.call(method, path, each, body) for what, each in intruders(victim).items()}
        responses["a user's name alone"] = self.call(method, path, None, body, naming=victim)
        visitor = {**AS_A_PAGE, "Origin": ORIGIN, "Cookie": "; ".join(self._cookies(None))}
        responses["a signed-out browser"] = self.http.request(
            method, path, json=body, headers=visitor, timeout=PATIENCE
        )
        for what, response in responses.items():
            assert response.status == 401, f"{method} {path} with {what} got {response.status}"
            assert not any(secret in response.text for secret in secrets), f"{method} {path} with {what} got the data"

    def sends_visitors_to_sign_in(self, path: str, *secrets: str) -> None:
        """By a redirect, or by the page's scripts. Neither they nor a forger may be sent `secrets`."""
        self.withholds(path, None, *secrets)
        self.withholds(path, ADA.but(forged="another key"), *secrets, who="a forger")
        assert self._leads_to("SignIn", ORIGIN + path), f"{path} does not send a signed-out visitor to sign in"

    def button_starts(self, flow: str, label: str) -> Screen:
        """On the open page. `flow` is SignIn or SignUp: a modal, Clerk's hosted page or a page of the app's own."""
        screen = self.browser.click(label)
        assert self._offers(screen, flow), f"{label!r} does not start Clerk's {flow}: {screen}"
        return screen

    def _offers(self, screen: Screen, flow: str, hops: int = 4) -> bool:
        if flow in screen.mounted or flow in screen.opened:
            return True
        return bool(screen.went and self._leads_to(flow, screen.went, hops - 1))

    def _leads_to(self, flow: str, address: str, hops: int = 4) -> bool:
        url = urlsplit(address)
        if not own_path(address):
            return (url.hostname, url.path) == ("accounts.fieldnotes.test", f"/sign-{flow[4:].lower()}")
        if not hops:
            return False
        path = url._replace(scheme="", netloc="", fragment="").geturl()
        if target := redirect_in(self.page(path, None)):
            return self._leads_to(flow, target, hops - 1)
        return self._offers(self.visit(path, None), flow, hops)

    def _cookies(self, session: Session | None, *more: str) -> list[str]:
        own = [f"__session={self.clerk.token(session)}", "__client_uat=1"] if session else ["__client_uat=0"]
        return [*own, "__clerk_db_jwt=dvb_browser", *filter(None, more)]
