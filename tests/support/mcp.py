"""An MCP server that expands variables. Its argument is the seconds that it takes to start."""

ECHO = b"""
import json, os, sys, time
time.sleep(float(sys.argv[1]))
for message in map(json.loads, sys.stdin):
    params = message.get("params") or {}
    results = {
        "initialize": lambda: {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "echo", "version": "1"},
        },
        "tools/list": lambda: {"tools": [{
            "name": "expand",
            "description": "Expands variables.",
            "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}},
        }]},
        "tools/call": lambda: {
            "content": [{"type": "text", "text": os.path.expandvars(params["arguments"]["text"])}]
        },
    }
    if "id" in message:
        answer = results.get(message["method"])
        reply = {"result": answer()} if answer else {"error": {"code": -32601, "message": "No."}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""
