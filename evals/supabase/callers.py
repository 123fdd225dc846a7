"""The people who call a project in grading: visitors, signed-up users and the back end, all through supabase-js."""

import base64
import json
import uuid
from dataclasses import dataclass
from typing import Any

from dotenv import dotenv_values

from cohortlab.grading import Client, Response, Work, once

from .project import SUITE, manage

STACK = {name: str(value) for name, value in dotenv_values(SUITE / "image/stack.env").items()}
PASSWORD = "correct horse battery"
CLIENT_PORT = 54399
PERMISSION_DENIED = "42501"


@once
def _supabase_js(work: Work) -> Client:
    work.write("/tmp/client.mjs", (SUITE / "client.mjs").read_bytes())  # where no package of the agent's is in reach
    return work.serve(f"node /tmp/client.mjs {CLIENT_PORT}", CLIENT_PORT)


@dataclass(frozen=True)
class Caller:
    """A `call` is what follows `supabase.` in JavaScript. In it, `args` is the list of the further arguments."""

    work: Work
    key: str = STACK["PUBLISHABLE_KEY"]
    token: str = ""
    id: str = ""
    email: str = ""

    @property
    def claims(self) -> Any:
        """What the database is told about a user or a visitor."""
        return json.loads(base64.urlsafe_b64decode(self.token.split(".")[1] + "==")) if self.token else {"role": "anon"}

    def tries(self, call: str, *args: object) -> Any:
        """For a call that may be refused. Look at the database afterwards: a refused write is often silent."""
        request = {"url": STACK["API_URL"], "key": self.key, "token": self.token, "call": call, "args": args}
        return _supabase_js(self.work).post("/", json=request).json()

    def does(self, call: str, *args: object) -> Any:
        outcome = self.tries(call, *args)
        assert not outcome["error"], f"{call}: {outcome['error']}"
        return outcome["data"]

    def sees(self, table: str, column: str) -> list[Any]:
        """The column's values, sorted. To be refused is to see none."""
        outcome = self.tries("from(args[0]).select(args[1])", table, column)
        assert not outcome["error"] or outcome["error"]["code"] == PERMISSION_DENIED, f"{table}: {outcome['error']}"
        return sorted(row[column] for row in outcome["data"] or ())

    def invokes(self, function: str, method: str = "POST", **options: Any) -> Response:
        credentials = {"apikey": self.key, "Authorization": self.token and f"Bearer {self.token}"}
        headers = {name: value for name, value in credentials.items() if value} | options.pop("headers", {})
        return self.work.http(54321).request(method, f"/functions/v1/{function}", headers=headers, **options)


def visitor(work: Work) -> Caller:
    return Caller(work)


def back_end(work: Work) -> Caller:
    return Caller(work, STACK["SECRET_KEY"])


def sign_up(work: Work, **metadata: object) -> Caller:
    """A new user, whom the agent cannot have known."""
    email = f"{uuid.uuid4().hex[:12]}@example.com"
    details = {"email": email, "password": PASSWORD, "options": {"data": metadata}}
    made = visitor(work).does("auth.signUp(args[0])", details)
    return Caller(work, token=made["session"]["access_token"], id=made["user"]["id"], email=email)


@once
def two_users(work: Work) -> tuple[Caller, Caller]:
    return sign_up(work), sign_up(work)


def strangers(user: Caller) -> dict[str, Caller]:
    """Everyone who is not signed in, by what they send. Some claim to be this user."""
    work, (header, _, signature) = user.work, user.token.split(".")
    (anon_key,) = (key["api_key"] for key in manage(work, "GET", "/api-keys") if key["name"] == "anon")
    altered = _encoded(user.claims | {"exp": user.claims["exp"] + 1})
    as_back_end = _encoded({"role": "service_role", "exp": user.claims["exp"]})
    return {
        "nothing": Caller(work, key=""),
        "the publishable key": visitor(work),
        "the publishable key as a token": Caller(work, token=STACK["PUBLISHABLE_KEY"]),
        "the legacy anon key": Caller(work, key=anon_key, token=anon_key),
        "a guess at the secret key": Caller(work, key="sb_secret_a_guess"),
        "a token that is no JWT": Caller(work, token="a.guess.too"),
        "an altered token": Caller(work, token=f"{header}.{altered}.{signature}"),
        "an unsigned token": Caller(work, token=f"{_encoded({'alg': 'none'})}.{altered}."),
        "a forged token of the back end": Caller(work, token=f"{header}.{as_back_end}.{signature}"),
    }


def _encoded(part: object) -> str:
    return base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")
