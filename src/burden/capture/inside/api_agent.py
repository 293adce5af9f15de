"""The `api` host's agent loop. It runs inside the sandbox, so it uses the standard library alone.

    python3 api_agent.py URL CONVERSATION_FILE < job.json

The job has `protocol`, `model`, `key`, `prompt`, `continues`, `folder`, `skills` (name to description),
`withheld` (the skills that only the user may call) and `servers` (name to command).
With `system`, the model is given that and no tool, and is asked once.
With `one_shell`, all commands run in the same shell, and only the trial's own limit ends them.
"""

import json
import os
import re
import sys
from http.client import HTTPConnection, HTTPException
from io import BufferedIOBase, BytesIO
from typing import Any

MOST_TURNS = 40
MOST_OUTPUT_TOKENS = 8192
MOST_RESULT_BYTES = 32_000
SHELL_SECONDS = 120

# A call is its id, its tool's name, and its arguments: None if they are not a JSON object.
Call = tuple[str, str, dict[str, object] | None]
Json = dict[str, object]
# By name, each tool's description and schema.
Offered = dict[str, tuple[str, Json]]

TOOLS = {
    "skill": ("Load the instructions of a listed skill.", {"name": "The skill's name."}),
    "read": ("Read a text file.", {"path": "The file."}),
    "write": ("Create or replace a text file.", {"path": "The file.", "content": "All of its text."}),
    "shell": ("Run a shell command in the working folder.", {"command": "The command line."}),
}


def system_prompt(skills: dict[str, str]) -> str:
    text = f"You are an agent that works in {os.getcwd()}. Use the tools as needed, then answer the user."
    if skills:
        text += "\n\nIf one of these skills fits the request, load it with the skill tool, and follow it.\n"
        text += "".join(f'\n<skill name="{name}">{about}</skill>' for name, about in skills.items())
    return text


def schema(parameters: dict[str, str]) -> Json:
    properties = {name: {"type": "string", "description": about} for name, about in parameters.items()}
    return {"type": "object", "properties": properties, "required": list(parameters)}


class Chat:
    path = "/v1/chat/completions"

    def headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    def request(self, system: str, messages: list[Json], tools: Offered) -> Json:
        return {
            "messages": [{"role": "system", "content": system}, *messages],
            "max_completion_tokens": MOST_OUTPUT_TOKENS,
            "tools": [
                {
                    "type": "function",
                    "function": {"name": name, "description": about, "parameters": takes},
                }
                for name, (about, takes) in tools.items()
            ],
        }

    def take(self, body: bytes, messages: list[Json]) -> tuple[str, list[Call]]:
        """Mends the reply before it joins the conversation: servers refuse some of what they send."""
        message = json.loads(body)["choices"][0]["message"]
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part.get("text") or "" for part in text)
        calls = []
        for number, call in enumerate(message.get("tool_calls") or ()):
            name, arguments = call["function"].get("name") or "", as_object(call["function"].get("arguments"))
            call["id"] = call.get("id") or f"call_{len(messages)}_{number}"
            call.update(type="function", function={"name": name, "arguments": json.dumps(arguments or {})})
            calls.append((call["id"], name, arguments))
        # Servers need their own reasoning back, signatures and all, beside the calls that it led to.
        keys = ("tool_calls", "reasoning_content", "reasoning_details")
        kept = {key: message[key] for key in keys if message.get(key)}
        messages.append({"role": "assistant", "content": text, **kept})
        return text, calls

    def results(self, results: list[tuple[str, str, bool]]) -> list[Json]:
        return [{"role": "tool", "tool_call_id": call, "content": text} for call, text, _ in results]


class Anthropic:
    path = "/v1/messages"

    def headers(self, key: str) -> dict[str, str]:
        return {"x-api-key": key, "anthropic-version": "2023-06-01"}

    def request(self, system: str, messages: list[Json], tools: Offered) -> Json:
        return {
            "system": system,
            "messages": messages,
            "max_tokens": MOST_OUTPUT_TOKENS,
            "tools": [
                {"name": name, "description": about, "input_schema": takes}
                for name, (about, takes) in tools.items()
            ],
        }

    def take(self, body: bytes, messages: list[Json]) -> tuple[str, list[Call]]:
        """The API refuses empty text and empty messages, though it sends both."""
        content = json.loads(body).get("content") or ()
        blocks = [block for block in content if block["type"] != "text" or (block["text"] or "").strip()]
        calls = []
        for block in blocks:
            if block["type"] == "tool_use":
                arguments = as_object(block.get("input"))
                block["input"] = arguments or {}
                calls.append((block["id"], block["name"], arguments))
        if blocks:
            messages.append({"role": "assistant", "content": blocks})
        return "".join(block["text"] for block in blocks if block["type"] == "text"), calls

    def results(self, results: list[tuple[str, str, bool]]) -> list[Json]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": failed}
            for call, text, failed in results
        ]
        return [{"role": "user", "content": blocks}]


def as_object(arguments: object) -> Json | None:
    try:
        value = json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def excerpt(stream: BufferedIOBase) -> str:
    """All of a short file, or both ends of a long one."""
    data = stream.read(MOST_RESULT_BYTES + 1)
    if len(data) > MOST_RESULT_BYTES:
        half = MOST_RESULT_BYTES // 2
        left_out = stream.seek(-half, os.SEEK_END) - half
        data = data[:half] + f"\n[{left_out} bytes left out]\n".encode() + stream.read(half)
    return data.decode(errors="replace")


class Server:
    """An MCP server, on stdio. Raises OSError if it has gone, and ValueError if it refuses."""

    def __init__(self, argv: list[str]) -> None:
        from subprocess import PIPE, Popen

        self._process: Any = Popen(argv, stdin=PIPE, stdout=PIPE)
        self._asked = 0

    def tools(self) -> list[dict[str, Any]]:
        client = {"name": "burden", "version": "1"}
        hello = self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")
        pages = [self.ask("tools/list")] if "tools" in hello["capabilities"] else []
        while pages and (cursor := pages[-1].get("nextCursor")):
            pages.append(self.ask("tools/list", cursor=cursor))
        return [tool for page in pages for tool in page["tools"]]

    def call(self, name: str, arguments: Json) -> tuple[str, bool]:
        result = self.ask("tools/call", name=name, arguments=arguments)
        parts = (part.get("resource", part).get("text", f"[{part['type']}]") for part in result["content"])
        text = "\n".join(parts) or json.dumps(result.get("structuredContent"))
        failed = bool(result.get("isError"))
        return "Error: " * failed + excerpt(BytesIO(text.encode(errors="replace"))), failed

    def ask(self, method: str, **params: object) -> Any:
        self._asked += 1
        self._send(id=self._asked, method=method, params=params)
        for message in filter(
            None, (as_object(line.decode(errors="replace")) for line in self._process.stdout)
        ):
            if message.get("method") == "ping":
                self._send(id=message.get("id"), result={})
            elif "method" not in message and message.get("id") == self._asked:
                if "result" not in message:
                    raise ValueError(json.dumps(message.get("error")))
                return message["result"]
        raise OSError("the MCP server has stopped.")

    def _send(self, **message: object) -> None:
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()


class Tools:
    def __init__(self, folder: str, skills: dict[str, str]) -> None:
        self._folder = folder
        self._skills = skills
        self._served: dict[str, tuple[Server, str]] = {}
        self.offered: Offered = {name: (about, schema(takes)) for name, (about, takes) in TOOLS.items()}

    def connect(self, name: str, server: Server) -> None:
        for tool in server.tools():
            whole = re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp__{name}__{tool['name']}")
            self.offered[whole] = tool.get("description") or "", tool["inputSchema"]
            self._served[whole] = server, tool["name"]

    def run(self, name: str, arguments: Json | None) -> tuple[str, bool]:
        """The result, and whether the call failed. A model's mistake is for the model to mend."""
        if name not in self.offered:
            return f"Error: there is no tool {name!r}. The tools are {', '.join(self.offered)}.", True
        takes = TOOLS[name][1] if name in TOOLS else {}
        values = [(arguments or {}).get(parameter) for parameter in takes]
        if not all(isinstance(value, str) for value in values):
            return f"Error: {name} takes a JSON object with these strings: {', '.join(takes)}.", True
        try:
            if name in self._served:
                server, tool = self._served[name]
                return server.call(tool, arguments or {})
            return getattr(self, name)(*values), False
        except (OSError, ValueError) as error:
            return f"Error: {error}", True

    def skill(self, name: str) -> str:
        if name not in self._skills:
            raise ValueError(f"there is no skill {name!r}.")
        return self.load(name)

    def load(self, name: str) -> str:
        folder = os.path.realpath(os.path.join(self._folder, name))
        with open(os.path.join(folder, "SKILL.md"), encoding="utf-8-sig", errors="replace") as stream:
            return f"Follow this skill. Its files are in {folder}.\n\n{stream.read()}"

    def read(self, path: str) -> str:
        with open(os.path.expanduser(path), "rb") as stream:
            return excerpt(stream) or "The file is empty."

    def write(self, path: str, content: str) -> str:
        path, data = os.path.expanduser(path), content.encode()
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "wb") as stream:
            return f"Wrote {stream.write(data)} bytes."

    def shell(self, command: str) -> str:
        import shutil
        import subprocess
        import tempfile

        argv = [shutil.which("bash") or "/bin/sh", "-c", command]
        # A pipe would stay open for as long as any process that the command left in the background.
        with tempfile.TemporaryFile("a+b") as output:
            try:
                code = subprocess.call(
                    argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, timeout=SHELL_SECONDS
                )
                status = str(code if code >= 0 else 128 - code)
            except subprocess.TimeoutExpired:
                status = f"124 (stopped after {SHELL_SECONDS} seconds)"
            output.seek(0)
            return f"Exit code: {status}\n{excerpt(output)}"


class OneShell(Tools):
    """What a command does to its shell, as `cd`, `export` and `source` do, holds for the next."""

    _bash: Any = None

    def shell(self, command: str) -> str:
        import shlex
        import tempfile
        from subprocess import PIPE, Popen

        if self._bash is None or self._bash.poll() is not None:
            self._bash = Popen(["bash", "-O", "expand_aliases"], stdin=PIPE, stdout=PIPE)
        with tempfile.NamedTemporaryFile("a+b") as output:
            line = f"eval {shlex.quote(command)} </dev/null >>{shlex.quote(output.name)} 2>&1; echo $?\n"
            self._bash.stdin.write(line.encode())
            self._bash.stdin.flush()
            # No status comes if the command ended the shell.
            status = self._bash.stdout.readline().decode().strip() or self._bash.wait()
            output.seek(0)
            return f"Exit code: {status}\n{excerpt(output.file)}"  # type: ignore[arg-type]


def post(url: str, path: str, headers: dict[str, str], request: Json) -> bytes:
    connection = HTTPConnection(url.removeprefix("http://"))
    try:
        body = json.dumps(request).encode()
        connection.request("POST", path, body, {"Content-Type": "application/json", **headers})
        response = connection.getresponse()
        body = response.read()
    except (OSError, HTTPException) as error:
        sys.exit(f"The model could not be reached: {error}")
    finally:
        connection.close()
    if response.status != 200:
        sys.exit(f"The model's endpoint answered {response.status}: {body[:500].decode(errors='replace')}")
    return body


def main(url: str, conversation: str) -> None:
    job = json.load(sys.stdin.buffer)
    api = Anthropic() if job["protocol"] == "anthropic" else Chat()
    listed = {name: about for name, about in job["skills"].items() if name not in job["withheld"]}
    kind, turns = (OneShell, sys.maxsize) if job.get("one_shell") else (Tools, MOST_TURNS)
    system, tools = system_prompt(listed), kind(job["folder"], listed)
    for name, argv in job["servers"].items():
        tools.connect(name, Server(argv))
    messages: list[Json] = []
    if job["continues"]:
        with open(conversation, "rb") as earlier:
            messages = json.load(earlier)
    prompt = job["prompt"]
    first, _, rest = prompt.partition(" ")
    if first.startswith("/") and first[1:] in job["skills"]:
        prompt = f"{tools.load(first[1:])}\n\nThe request:\n\n{rest}"
    messages.append({"role": "user", "content": prompt})

    only_asks = bool(job.get("system"))
    for _turn in range(turns):
        request = {"model": job["model"], **api.request(job.get("system") or system, messages, tools.offered)}
        if only_asks:
            del request["tools"]
        text, calls = api.take(post(url, api.path, api.headers(job["key"]), request), messages)
        if only_asks or not calls:
            break
        messages += api.results([(call, *tools.run(name, arguments)) for call, name, arguments in calls])
    else:
        sys.exit(f"The model was still calling tools after {MOST_TURNS} turns.")

    with open(conversation, "w", encoding="utf-8") as saved:
        json.dump(messages, saved)
    sys.stdout.buffer.write(text.encode(errors="replace") + b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
