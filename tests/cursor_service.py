"""Cursor's service on loopback, as the SDK's message types describe it. A test writes the server's half of a run."""

import base64
import collections
import itertools
import json
import queue

from cohortlab.agents.cursor.wire import find, frame
from provider import KEY, Provider, Reply

ACCESS_TOKEN = "made-up.access.token-0123456789"
MODEL = "mock-model-1"
CURRENT, RETIRED = "composer-2.5", "composer-2"  # Cursor has gone on listing a model after it retired it
MODELS = [{"id": MODEL, "displayName": "Mock", "aliases": ["mock"]}, {"id": "dearer"}, {"id": CURRENT}, {"id": RETIRED}]
NO_LONGER_SUPPORTED = 61  # of the enum aiserver.v1.ErrorDetails.Error


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def encode(fields):
    """Protobuf from {field number: an integer, text, bytes or more fields}."""
    data = b""
    for number, value in fields.items():
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
        else:
            value = encode(value) if isinstance(value, dict) else value.encode() if isinstance(value, str) else value
            data += varint(number << 3 | 2) + varint(len(value)) + value
    return data


def update(fields):
    return frame(0, encode({1: fields}))


def text(words):
    return update({1: {1: words}})


def failure(code, message="no", detail=None):
    value = base64.b64encode(encode({1: detail or 0, 2: {2: message}})).decode().rstrip("=")
    error = {"code": code, "message": message, "details": [{"type": "aiserver.v1.ErrorDetails", "value": value}]}
    return frame(2, json.dumps({"error": error}).encode())


CLOSED = frame(2, b"{}")
FINISHED = update({14: {1: 1000, 2: 100}}) + CLOSED


class Run:
    """Each method yields frames, so call it with `yield from`."""

    def __init__(self):
        self.inbox = queue.Queue()
        self.request = None  # the client's first message, with the prompt and the model
        self.ids = itertools.count(1)

    def receive(self, *path):
        while not (found := find(self.inbox.get(timeout=60), path)):
            pass
        return found[0]

    def execute(self, field, arguments):
        """Have the client do something, and return its result."""
        yield frame(0, encode({2: {1: next(self.ids), field: arguments}}))
        return self.receive(2, field)

    def context(self):
        return (yield from self.execute(10, {}))

    def tool(self, tool_field, exec_field, arguments):
        call = f"call-{next(self.ids)}"
        yield update({2: {1: call, 2: {tool_field: {1: arguments}}, 3: f"model-{call}"}})
        result = yield from self.execute(exec_field, arguments)
        yield update({3: {1: call, 2: {tool_field: {1: arguments, 2: result}}, 3: f"model-{call}"}})
        return result

    def shell(self, command):
        parsed = {2: {1: command.split()[0], 3: command}}
        return (yield from self.tool(1, 2, {1: command, 2: "/workspace", 3: 60_000, 8: parsed}))

    def mcp(self, server, tool):
        return (yield from self.tool(15, 11, {1: f"{server}-{tool}", 4: server, 5: tool, 9: server}))


class CursorService(Provider):
    def __init__(self):
        super().__init__()
        self.respond = self.route
        self.script = lambda run: [text("Done."), FINISHED]
        self.runs = collections.defaultdict(Run)

    @property
    def env(self):
        return {"CURSOR_BACKEND_URL": self.url, "CURSOR_API_KEY": KEY}

    def serve(self, run):
        run.request = run.receive(1)
        if RETIRED.encode() in find(run.request, (3, 1), (9, 1)):
            yield failure("invalid_argument", "The model is retired.", NO_LONGER_SUPPORTED)
        else:
            yield from self.script(run)

    def route(self, request):
        with_key = {
            "/auth/exchange_user_api_key": {"accessToken": ACCESS_TOKEN, "refreshToken": "made-up-refresh-token"},
            "/v1/models": {"items": MODELS},
        }
        if request.headers["authorization"] != f"Bearer {KEY if request.path in with_key else ACCESS_TOKEN}":
            return Reply(json.dumps({"message": f"Invalid: {request.headers['authorization']}"}).encode(), 401)
        if request.path in with_key:
            return Reply(json.dumps(with_key[request.path]).encode())
        if "DashboardService" in request.path:
            return Reply(b"")  # not in a team
        run = self.runs[request.headers["x-request-id"]]
        if request.path.endswith("/RunSSE"):
            return Reply(self.serve(run), stream=True)
        run.inbox.put(bytes.fromhex(find(request.body, (1,))[0].decode()))
        return Reply(b"")
