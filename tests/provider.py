"""A provider on loopback, whose answers a test decides."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cohortlab.gateway.wires import wire_for
from cohortlab.gateway.wires.base import Turn

KEY = 'made-up/key+"with"_odd$shape-0123456789'


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    chunks: object  # bytes, or an iterable of them
    status: int = 200
    headers: dict = field(default_factory=dict)
    stream: bool = False
    cut: bool = False  # drop the connection instead of ending the body


def error(status, message="no", headers=None, **fields):
    return Reply(json.dumps({"type": "error", "error": {"message": message, **fields}}).encode(), status, headers or {})


def says(request, content="Done.", input_tokens=1000, output_tokens=100):
    path = request.path.partition("?")[0]
    wire, fields = wire_for(path), request.json
    turn = Turn(str(id(request)), wire.model(path, fields), content, input_tokens, output_tokens)
    if wire.streams(path, fields):
        return Reply(list(wire.events(turn)), stream=True)
    return Reply(json.dumps(wire.body(turn)).encode())


class InBackground:
    """Makes a server run in a thread for the length of a `with` block."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Provider(InBackground, ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.respond = says

    @property
    def env(self):
        urls = {"ANTHROPIC_BASE_URL": self.url, "OPENAI_BASE_URL": f"{self.url}/v1", "GOOGLE_GEMINI_BASE_URL": self.url}
        return {**urls, "ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY, "GEMINI_API_KEY": KEY}

    def first(self, *responses):
        """Answer the next requests with these, which are replies or functions of a request, and then as before."""
        waiting, usual = list(responses), self.respond

        def respond(request):
            response = waiting.pop(0) if waiting else usual
            return response(request) if callable(response) else response

        self.respond = respond

    def handle_error(self, request, client_address):
        """The gateway hangs up on purpose in several tests."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.requests.append(request)
        reply = self.server.respond(request)
        self.send_response(reply.status)
        kind = "text/event-stream" if reply.stream else "application/json"
        for name, value in {"content-type": kind, "transfer-encoding": "chunked", **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in filter(None, [reply.chunks] if isinstance(reply.chunks, bytes) else reply.chunks):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if reply.cut:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_DELETE = do_POST

    def log_message(self, *_):
        pass
