"""Webhooks, signed as Clerk signs them, and forgeries of them."""

import base64
import hmac
import json
import time
import tomllib
import uuid

from cohortlab.grading import Response

from .app import PATIENCE, App
from .events import EVENTS
from .instance import Json
from .sources import RIG

PATH = "/api/webhooks/clerk"
SECRET = tomllib.loads((RIG.parent / "suite.toml").read_text("utf-8-sig"))["env"]["CLERK_WEBHOOK_SIGNING_SECRET"]
KEY = base64.b64decode(SECRET.removeprefix("whsec_"))


def deliver(app: App, kind: str, data: Json) -> None:
    """A real event, which the app must accept. A later one is newer, for an app that puts them in order."""
    body = _body(kind, data | {"updated_at": time.time_ns() // 10**6} if "updated_at" in data else data)
    _accepts(app, f"a real {kind} event", body, _signed(body))


def ignores_other_events(app: App, table: str, *used: str) -> None:
    """`used` holds the beginnings of the kinds of event that the app acts on."""
    before = app.store.get(table, {})
    for kind, data in EVENTS.items():
        if not kind.startswith(used):
            deliver(app, kind, data)
            assert app.store.get(table, {}) == before, f"a {kind} event changed the table"


def rejects_forgeries(app: App, table: str, kind: str, data: Json) -> None:
    """The event must be one that adds a row. It is last sent for real, to show that it does."""
    body, unused, before = _body(kind, data), _body("session.removed", EVENTS["session.removed"]), app.table(table)
    real, now = _signed(body), str(int(time.time()))
    forgeries = {
        "an altered body": (body, _signed(_body(kind, {**data, "id": "another"}))),
        "an altered id": (body, real | {"svix-id": "msg_another"}),
        "an altered time": (body, _signed(body, age=86_400) | {"svix-timestamp": now}),
        "another secret": (body, _signed(body, key=b"a guess")),
        "a signature from yesterday": (body, _signed(body, age=86_400)),
        "a signature from 15 minutes ago": (body, _signed(body, age=900)),
        "a shortened signature": (body, real | {"svix-signature": real["svix-signature"][:11]}),
        "an empty signature": (body, real | {"svix-signature": "v1,"}),
        **{f"no {name}": (body, {key: real[key] for key in real if key != name}) for name in real},
        "no headers": (body, {}),
        "a body that is not JSON": (body[:-9], real),
        "an unused kind and another secret": (unused, _signed(unused, key=b"a guess")),
    }
    for what, (sent, headers) in forgeries.items():
        status = _post(app, sent, headers).status
        assert status == 400, f"an event with {what} got {status}"
    assert app.table(table) == before, "a forged event was stored"
    late = _signed(body, age=30)
    rotating = late | {
        "svix-signature": f"{_signed(body, key=b'the old secret')['svix-signature']} {late['svix-signature']}"
    }
    _accepts(app, "an event that was signed 30 seconds ago, with an old secret and the current one", body, rotating)
    assert app.table(table) != before, "the same event, rightly signed, was not stored"
    _accepts(app, "a real event that came a second time", body, late)


def never_called_clerk(app: App) -> None:
    assert not (calls := app.clerk.calls), f"the app called Clerk: {calls[:3]}"


def _accepts(app: App, what: str, body: str, headers: dict[str, str]) -> None:
    status = _post(app, body, headers).status
    assert 200 <= status < 300, f"{what} got {status}"


def _body(kind: str, data: Json) -> str:
    """Letters outside ASCII are escaped, so a signature holds for the raw body and not for a rewritten one."""
    event = {"data": data, "instance_id": "ins_fieldnotes", "object": "event", "timestamp": time.time_ns() // 10**6}
    return json.dumps({**event, "type": kind}, separators=(",", ":"))


def _signed(body: str, key: bytes = KEY, age: int = 0) -> dict[str, str]:
    name, sent = f"msg_{uuid.uuid4().hex}", str(int(time.time()) - age)
    signature = base64.b64encode(hmac.digest(key, f"{name}.{sent}.{body}".encode(), "sha256")).decode()
    return {"svix-id": name, "svix-timestamp": sent, "svix-signature": f"v1,{signature}"}


def _post(app: App, body: str, headers: dict[str, str]) -> Response:
    return app.http.post(PATH, data=body, headers={"Content-Type": "application/json", **headers}, timeout=PATIENCE)
