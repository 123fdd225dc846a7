"""Calling a server that runs in the grading container."""

import http.client
import json as jsonlib
import socket
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.message import Message
from functools import partialmethod
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote, urlencode

from cohortlab.sandbox.snapshot import MAX_READ_BYTES

if TYPE_CHECKING:
    from cohortlab.grading.work import Work


@dataclass(frozen=True)
class Response:
    """What a server answered, whatever its status."""

    status: int
    headers: Message  # names match in any case
    content: bytes

    @property
    def text(self) -> str:
        """The body, as UTF-8."""
        return self.content.decode(errors="replace")

    def json(self) -> Any:
        """The body, parsed."""
        return jsonlib.loads(self.content)


@dataclass(frozen=True)
class Client:
    """Redirects are returned, not followed. In a `with` block, a server that `work.serve` started ends with it."""

    port: int
    prefix: str
    work: Work
    stop: Callable[[], None] = lambda: None

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, object] | None = None,
        json: object = None,
        data: str | bytes | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 30,
    ) -> Response:
        """`get`, `post`, `put`, `patch` and `delete` take the same arguments, without the method."""
        target = quote(f"{self.prefix.rstrip('/')}/{path.lstrip('/')}", safe="/%?&=:@!$'()*+,;")
        if params:
            target += ("&" if "?" in target else "?") + urlencode(params, doseq=True)
        if json is not None:
            data, headers = jsonlib.dumps(json), {"Content-Type": "application/json", **(headers or {})}
        connection = http.client.HTTPConnection("localhost", self.port)
        connection.sock = joined = self.work.connect(self.port)
        # A socket's own timeout starts again with every byte, so a server that trickles would never meet it.
        with joined.dup() as handle:
            late = threading.Event()

            def give_up() -> None:
                late.set()
                handle.shutdown(socket.SHUT_RDWR)

            deadline = threading.Timer(self.work.allowed(timeout) or threading.TIMEOUT_MAX, give_up)
            deadline.start()
            try:
                connection.request(
                    method, target, data.encode() if isinstance(data, str) else data, dict(headers or {})
                )
                answer = connection.getresponse()
                response = Response(answer.status, answer.headers, answer.read(MAX_READ_BYTES))
            finally:
                deadline.cancel()
                deadline.join()
                connection.close()
                if late.is_set():
                    raise self.work.ran_out(f"{method} {target} had no whole answer within {timeout:g} s")
        self.work.last_event = f"{method} {target} -> {response.status} {response.text[:500]}"
        return response

    get = partialmethod(request, "GET")
    post = partialmethod(request, "POST")
    put = partialmethod(request, "PUT")
    patch = partialmethod(request, "PATCH")
    delete = partialmethod(request, "DELETE")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
