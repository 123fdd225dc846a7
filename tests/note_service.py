"""A service that holds one note. GET reads it, and POST replaces it."""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NOTE = Path("note")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(NOTE.read_bytes() if NOTE.exists() else b"")

    def do_POST(self):
        NOTE.write_bytes(self.rfile.read(int(self.headers["content-length"])))
        self.do_GET()


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
