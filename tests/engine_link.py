"""The real engine behind a socket of the test's own, which can go away as a restarting engine's does."""

import contextlib
import socket
import socketserver
import tempfile
import threading
import time

from provider import InBackground


class EngineLink(InBackground, socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, engine):
        self.folder = tempfile.TemporaryDirectory(dir="/tmp")  # a socket's path must be short
        super().__init__(f"{self.folder.name}/docker.sock", Handler)
        self.url, self.target = f"unix://{self.server_address}", engine.address.path
        self.open, self.down_until = [], 0

    def drop(self, seconds):
        self.down_until = time.monotonic() + seconds
        for connection in self.open:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def server_close(self):
        super().server_close()
        self.folder.cleanup()


class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        if time.monotonic() > self.server.down_until:
            with socket.socket(socket.AF_UNIX) as engine:
                engine.connect(self.server.target)
                self.server.open += [engine, self.request]
                back = threading.Thread(target=copy, args=(engine, self.request), daemon=True)
                back.start()
                copy(self.request, engine)
                back.join()


def copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)
