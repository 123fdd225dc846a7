"""Calling the methods of an object in another of the lab's processes. Both ends are trusted."""

import contextlib
import pickle
import socket
import threading
from typing import Any


class ProcessLink:
    """One end of a socket pair. Each call travels on a socket of its own, so any thread may call at any time."""

    def __init__(self, end: socket.socket) -> None:
        self.end = end

    def call(self, method: str, *args: object) -> Any:
        """Its result, or its exception. Sockets go last, and are handed over. Raises EOFError if the peer is gone."""
        ours, theirs = socket.socketpair()
        sockets = [theirs, *(each for each in args if isinstance(each, socket.socket))]
        request = pickle.dumps((method, [each for each in args if not isinstance(each, socket.socket)]))
        try:
            with ours, ours.makefile("rb") as answer:
                try:
                    socket.send_fds(self.end, [b"."], [each.fileno() for each in sockets])
                finally:
                    for each in sockets:
                        each.close()
                ours.sendall(request)
                raised, value = pickle.load(answer)
        except (OSError, pickle.UnpicklingError) as error:
            raise EOFError from error
        if raised:
            raise value
        return value

    def serve(self, target: object, in_threads: bool = False) -> None:
        """Answer calls with the target's methods, until the other end is closed."""
        with contextlib.suppress(OSError):
            while descriptors := socket.recv_fds(self.end, 1, 4)[1]:
                sockets = [socket.socket(fileno=each) for each in descriptors]
                if in_threads:
                    threading.Thread(target=_answer, args=(target, *sockets), daemon=True).start()
                else:
                    _answer(target, *sockets)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.end.shutdown(socket.SHUT_RDWR)  # this ends a `serve` in another thread
        self.end.close()


def _answer(target: object, caller: socket.socket, *sockets: socket.socket) -> None:
    with caller, contextlib.suppress(OSError, EOFError, pickle.UnpicklingError), caller.makefile("rb") as request:
        method, args = pickle.load(request)
        try:
            answer = pickle.dumps((False, getattr(target, method)(*args, *sockets)))
        except Exception as error:
            answer = pickle.dumps((True, error))
        caller.sendall(answer)
