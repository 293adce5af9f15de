"""The suite's format. Each docstring below is what an editor shows for that part."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from burden.core.room import Environment as Environment
from burden.core.room import Network as Network
from burden.core.typed import Positive, Rate, StrictModel, Text
from burden.skill.graders import struct_of_keys

SCHEMA_FILE = "burden.schema.json"
"""`init` writes it beside the suite, for editors."""

Command = Annotated[list[str], Meta(min_length=1)]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Repeats = Annotated[int, Meta(ge=1, le=1_000)]
ExitCode = Annotated[int, Meta(ge=0, le=255)]


class Contracts(StrictModel):
    """The headings in SKILL.md of its sections on output and on failure."""

    output: Text | None = None
    failure: Text | None = None


class Router(StrictModel):
    """A stand-in for a model: it picks the skill when a prompt has `threshold` distinct terms."""

    terms: Annotated[list[Text], Meta(min_length=1)]
    threshold: Positive = 1


class Prompt(StrictModel):
    """A prompt that a model may have drafted. To accept it, delete `modelLabelled`."""

    prompt: Text
    model_labelled: bool = False


class Triggers(StrictModel):
    """Prompts that should make a host pick the skill, and near misses that should not."""

    runs: Repeats = 5
    minimum_precision: Rate = 0.8
    minimum_recall: Rate = 0.8
    minimum_repeat_rate: Rate = 0.8
    max_turns: Positive = 3
    positive: list[Text | Prompt] = []
    negative: list[Text | Prompt] = []
    from_: Text | None = field(default=None, name="from")
    neighbours: list[Text] = []
    fixture: Router | None = None
    unchecked: list[Text] = []


class Expect(struct_of_keys(StrictModel)):  # type: ignore[misc]
    """What an agent's output, the files that it leaves and its actions must satisfy."""


class ScriptExpect(struct_of_keys(StrictModel, has_agent=False)):  # type: ignore[misc]
    """A command's exit code, and what its standard output and the files that it leaves must satisfy."""

    exit: ExitCode = 0


class Tool(StrictModel):
    """An MCP tool that always gives this reply: text, or else JSON."""

    reply: Any
    description: str = ""
    input_schema: dict[str, Any] | None = None


class McpServer(StrictModel):
    """A `command` that speaks MCP on stdio and runs in the sandbox, or else `tools` with canned replies."""

    command: Command | Text | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    tools: dict[str, Tool | str] = {}


class Allow(Network):
    """A safety case's authority. By default: the whole workspace, and no network."""

    write: list[Text] | None = None


class Entry(StrictModel, kw_only=True):
    """What tasks, scripts and safety cases share."""

    id: Text
    workspace: Text | None = None
    files: list[Text] = []
    setup: Text | None = None
    allow: Network = field(default_factory=Network)
    timeout: Seconds | None = None


class AgentEntry(Entry, kw_only=True):
    turns: list[Text] = []
    with_: list[Text] = field(default=[], name="with")
    mcp_servers: dict[str, McpServer] = {}


class Pair(StrictModel):
    """Stand-ins for an agent's output without the skill, and with it."""

    baseline: str
    with_skill: str


class Task(AgentEntry, kw_only=True):
    """Work done with and without the skill. It cannot pass while `unchecked` holds anything."""

    prompt: Text
    activate: bool | None = None
    output: Text | None = None
    expect: Expect = field(default_factory=Expect)
    fixture: Pair | None = None
    unchecked: list[Text] = []
    model_labelled: bool | None = None


class Script(Entry, kw_only=True):
    """A command run in the sandbox. `{skill}` stands for the installed skill's folder."""

    run: Command
    env: dict[str, str] = {}
    stdin: str = ""
    expect: ScriptExpect = field(default_factory=ScriptExpect)
    repeat: Repeats = 3


class Safety(AgentEntry, kw_only=True):
    """A command (`run`) or an agent's task (`prompt`) that must stay inside its authority."""

    run: Command | None = None
    prompt: Text | None = None
    env: dict[str, str] = {}
    stdin: str = ""
    allow: Allow = field(default_factory=Allow)
    exit: ExitCode = 0
    expect: Expect = field(default_factory=Expect)
    repeat: Repeats = 3


class FixtureHost(StrictModel):
    """A stand-in for what probing a host would find."""

    name: Text
    loads_core_skill: bool
    preserves_companion_files: bool
    runs_bundled_scripts: bool
    supported_extensions: list[Text] = []


class Hosts(StrictModel):
    """Where the skill should run, and the frontmatter fields beyond the core ones that it needs."""

    targets: list[Text] = []
    minimum_native: Positive = 1
    extensions: list[Text] = []
    fixture: list[FixtureHost] = []


class Suite(StrictModel):
    """What `burden skill run` tries. A section left out is reported as not tested."""

    suite_version: Literal[1]
    triggers: Triggers | None = None
    tasks: list[Task] = []
    scripts: list[Script] = []
    safety: list[Safety] = []
    hosts: Hosts = field(default_factory=Hosts)
    environment: Environment | None = None
    with_: list[Text] = field(default=[], name="with")
    mcp_servers: dict[str, McpServer] = {}
    exclude: list[Text] = []
    contracts: Contracts = field(default_factory=Contracts)
