"""An MCP server with one documentation tool. As a program it speaks stdio; `respond` serves it over HTTP."""

import json
import sys
import time

TOOL = {
    "name": "lookup",
    "description": "Search the documentation.",
    "inputSchema": {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
}
PAGE = "The number that people ask for is always forty-two. " * 10


def answer(message):
    if "id" not in message:
        return None
    version = message.get("params", {}).get("protocolVersion")
    results = {
        "initialize": {
            "protocolVersion": version,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "t", "version": "1"},
        },
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": PAGE}]},
        "ping": {},
    }
    if message["method"] in results:
        return {"jsonrpc": "2.0", "id": message["id"], "result": results[message["method"]]}
    return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "No such method"}}


def respond(request):
    from provider import Reply

    if not request.body:
        return Reply(b"", 405)
    reply = answer(request.json)
    return Reply(json.dumps(reply).encode()) if reply else Reply(b"", 202)


if __name__ == "__main__":
    time.sleep(float(sys.argv[1]) if sys.argv[1:] else 0)
    for line in sys.stdin:
        if reply := answer(json.loads(line)):
            print(json.dumps(reply), flush=True)
