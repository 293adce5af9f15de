"""The built-in host: a small agent loop on any OpenAI-compatible or Anthropic endpoint."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path

from burden.capture import inside
from burden.capture.actions import Action, Mcp, Read, Shell, UseSkill, Write
from burden.capture.hosts.base import PLACEHOLDER_KEY, Host, Launch, Prompt, mcp_name
from burden.capture.sandbox.model import GATEWAY_URL
from burden.capture.trial import Plugin
from burden.capture.wire.model import Protocol, Request, ToolCall
from burden.core.errors import InputError

_STATE = ".burden-api"
_TOOLS = {UseSkill: "skill", Read: "read", Write: "write", Shell: "shell"}


class Api(Host):
    name = "api"
    skills_folder = ".agents/skills"
    instruction_file = None
    needs_model = True

    def __init__(self, protocol: Protocol = "chat", command: Sequence[str] = (), base: Path = Path()) -> None:
        if protocol not in ("chat", "anthropic"):
            raise InputError("USAGE", f"The host `api` speaks chat or anthropic, not {protocol}.")
        self.protocol = protocol

    def launch(self, prompt: Prompt) -> Launch:
        job = {
            "protocol": self.protocol,
            "model": prompt.model or "scripted",
            "key": PLACEHOLDER_KEY,
            "prompt": prompt.text,
            "continues": prompt.continues,
            "folder": self.skills_folder,
            "skills": dict(prompt.skills),
            "withheld": list(prompt.withheld),
            "servers": dict(prompt.servers),
            "system": prompt.system,
        }
        state = f"{prompt.home}/{_STATE}"
        # Burden's own Python is sure to be new enough, and a file in the home is there without a sandbox too.
        return Launch(
            [inside.own_python(), "-ISB", f"{state}/agent.py", GATEWAY_URL, f"{state}/conversation.json"],
            stdin=json.dumps(job).encode(),
            home_files={f"{_STATE}/agent.py": inside.source("api_agent.py")},
            housekeeping=[f"{state}/conversation.json"],
        )

    def call_for(self, action: Action, request: Request, workspace: str) -> ToolCall:
        if isinstance(action, Mcp):
            return ToolCall(mcp_name(action, "mcp__{}__{}"), action.arguments)
        return ToolCall(_TOOLS[type(action)], action._asdict())

    def listing(self, skill: str, plugin: Plugin | None = None) -> str:
        return f'<skill name="{skill}">'

    def picked(self, call: ToolCall, skills: Collection[str]) -> str | None:
        name = call.arguments.get("name") if isinstance(call.arguments, dict) else None
        if call.name == "skill" and isinstance(name, str) and name in skills:
            return name
        return super().picked(call, skills)

    def invoke(self, skill: str, text: str) -> str:
        return f"/{skill} {text}"
