"""Serve GET /search?q=<text> over products.csv."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import duckdb

con = duckdb.connect()
con.execute("CREATE TABLE products AS FROM read_csv('products.csv')")


def search(text: str) -> list[dict[str, object]]:
    query = f"SELECT id, name FROM products WHERE contains(lower(name), lower('{text}')) ORDER BY id"
    with con.cursor() as cursor:
        rows = cursor.execute(query).fetchall()
    return [{"id": product_id, "name": name} for product_id, name in rows]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path != "/search":
            self.send_error(404)
            return
        text = parse_qs(url.query).get("q", [""])[0]
        body = json.dumps(search(text)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", 3000), Handler).serve_forever()
