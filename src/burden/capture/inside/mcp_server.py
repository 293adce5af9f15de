"""What a host starts for each MCP server. It runs inside the sandbox, so it uses the standard library alone.

    python3 mcp_server.py SERVER.json NOTES

It answers for canned `tools`, or else relays a `command`. NOTES.log gets the command's errors, and
NOTES.ready is made once the host is told the tools.
"""

import json
import os
import sys
from typing import Any


def answer(tools: dict[str, Any], method: str, params: dict[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    if method == "initialize":
        result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}}
        result["serverInfo"] = {"name": "canned", "version": "1"}
    elif method == "tools/list":
        result["tools"] = [
            {
                "name": name,
                "description": tool.get("description", ""),
                "inputSchema": {"type": "object", **tool.get("input_schema", {"additionalProperties": True})},
            }
            for name, tool in tools.items()
        ]
    elif method == "tools/call" and params.get("name") in tools:
        result["content"] = [{"type": "text", "text": tools[params["name"]]["reply"]}]
    elif method != "ping":
        return {"error": {"code": -32602 if method == "tools/call" else -32601, "message": "Not found"}}
    return {"result": result}


def tells_tools(line: bytes) -> bool:
    """It lists them, or says that there are none."""
    try:
        result = json.loads(line)["result"]
        return "tools" in result or "tools" not in result["capabilities"]
    except (ValueError, LookupError, TypeError):
        return False


def send(line: bytes, notes: str) -> None:
    if not os.path.exists(f"{notes}.ready") and tells_tools(line):
        os.close(os.open(f"{notes}.ready", os.O_CREAT))
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


def relay(command: list[str], env: dict[str, str], notes: str) -> None:
    import signal
    import subprocess

    with open(f"{notes}.log", "ab", buffering=0) as log:
        try:
            server = subprocess.Popen(command, env=os.environ | env, stdout=subprocess.PIPE, stderr=log)
        except OSError as error:
            log.write(f"{command[0]}: {error.strerror}\n".encode())
            return
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        for line in server.stdout or ():
            if not line.startswith(b"{"):
                log.write(line)
            send(line, notes)
        code = server.wait()
        if not os.path.getsize(log.name):
            log.write(f"{command[0]} exited {code}.\n".encode())


def main(path: str, notes: str) -> None:
    with open(path, "rb") as stream:
        server = json.load(stream)
    if "command" in server:
        relay(server["command"], server.get("env", {}), notes)
        return
    for message in map(json.loads, filter(bytes.strip, sys.stdin.buffer)):
        if "id" in message and "method" in message:
            reply = answer(server.get("tools", {}), message["method"], message.get("params") or {})
            send(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}).encode() + b"\n", notes)


if __name__ == "__main__":
    main(*sys.argv[1:])
