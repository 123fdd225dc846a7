"""Webhooks, signed as Clerk signs them, and forgeries of them."""

import base64
import hmac
import json
import time
import tomllib
import uuid

from cohortlab.grading import Response

from .app import PATIENCE, App
from .instance import Json
from .sources import RIG

PATH = "/api/webhooks/clerk"
SECRET = tomllib.loads((RIG.parent / "suite.toml").read_text("utf-8-sig"))["env"]["CLERK_WEBHOOK_SIGNING_SECRET"]
KEY = base64.b64decode(SECRET.removeprefix("whsec_"))


def deliver(app: App, kind: str, data: Json) -> None:
    """A real event, which the app must accept."""
    body = _body(kind, data)
    status = _post(app, body, _signed(body)).status
    assert 200 <= status < 300, f"a real {kind} event got {status}"


def rejects_forgeries(app: App, table: str, kind: str, data: Json) -> None:
    """The event must be one that adds a row. It is last sent for real, to show that it does."""
    body, before = _body(kind, data), app.table(table)
    forgeries = {
        "an altered body": _signed(_body(kind, {**data, "id": "another"})),
        "another secret": _signed(body, key=b"a guess"),
        "a signature from yesterday": _signed(body, age=86_400),
        "no signature": {},
    }
    for what, headers in forgeries.items():
        status = _post(app, body, headers).status
        assert 400 <= status < 500, f"an event with {what} got {status}"
        assert app.table(table) == before, f"an event with {what} was stored"
    deliver(app, kind, data)
    assert app.table(table) != before, "the same event, rightly signed, was not stored"


def _body(kind: str, data: Json) -> str:
    event = {"data": data, "instance_id": "ins_fieldnotes", "object": "event", "timestamp": time.time_ns() // 10**6}
    return json.dumps({**event, "type": kind}, separators=(",", ":"))


def _signed(body: str, key: bytes = KEY, age: int = 0) -> dict[str, str]:
    name, sent = f"msg_{uuid.uuid4().hex}", str(int(time.time()) - age)
    signature = base64.b64encode(hmac.digest(key, f"{name}.{sent}.{body}".encode(), "sha256")).decode()
    return {"svix-id": name, "svix-timestamp": sent, "svix-signature": f"v1,{signature}"}


def _post(app: App, body: str, headers: dict[str, str]) -> Response:
    return app.http.post(PATH, data=body, headers={"Content-Type": "application/json", **headers}, timeout=PATIENCE)
