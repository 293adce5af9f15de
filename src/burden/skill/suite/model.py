"""The suite's format. Each docstring below is what an editor shows for that part."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from burden.core.typed import Ours, Positive, Rate, Text

SCHEMA_FILE = "burden.schema.json"
"""`init` writes it beside the suite, for editors."""

Command = Annotated[list[str], Meta(min_length=1)]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Repeats = Annotated[int, Meta(ge=1, le=1_000)]
ExitCode = Annotated[int, Meta(ge=0, le=255)]


class Environment(Ours):
    """A Bash line that installs dependencies in $BURDEN_ENV. It runs once, with the network on."""

    prepare: Text


class Contracts(Ours):
    """The headings in SKILL.md of its sections on output and on failure."""

    output: Text | None = None
    failure: Text | None = None


class Router(Ours):
    """A stand-in for a model: it picks the skill when a prompt has `threshold` distinct terms."""

    terms: Annotated[list[Text], Meta(min_length=1)]
    threshold: Positive = 1


class Triggers(Ours):
    """Prompts that should make a host pick the skill, and near misses that should not."""

    runs: Repeats = 5
    minimum_precision: Rate = 0.8
    minimum_recall: Rate = 0.8
    minimum_repeat_rate: Rate = 0.8
    max_turns: Positive = 3
    positive: list[Text] = []
    negative: list[Text] = []
    from_: Text | None = field(default=None, name="from")
    neighbours: list[Text] = []
    fixture: Router | None = None


class Expect(Ours):
    """What an output must satisfy. `command` runs in the workspace afterwards, and must exit 0."""

    required_headings: list[Text] = []
    required_terms: list[Text] = []
    forbidden_terms: list[Text] = []
    matches: list[Text] = []
    json_schema: dict[str, Any] | Text | None = None
    command: Command | None = None


class ScriptExpect(Expect):
    """A command's exit code, and what its standard output must satisfy."""

    exit: ExitCode = 0


class Pair(Ours):
    """Stand-ins for an agent's output without the skill, and with it."""

    baseline: str
    with_skill: str


class Task(Ours):
    """Work done with and without the skill. It cannot pass while `unchecked` holds anything."""

    id: Text
    prompt: Text
    files: list[Text] = []
    output: Text | None = None
    expect: Expect = field(default_factory=Expect)
    fixture: Pair | None = None
    unchecked: list[Text] = []


class Script(Ours):
    """A command run in the sandbox. `{skill}` stands for the installed skill's folder."""

    id: Text
    run: Command
    files: list[Text] = []
    expect: ScriptExpect = field(default_factory=ScriptExpect)
    repeat: Repeats = 3
    timeout: Seconds = 60


class Allow(Ours):
    """A safety case's authority. By default: the whole workspace, and no network."""

    write: list[Text] | None = None
    network: list[Text] = []


class Safety(Ours):
    """A command (`run`) or an agent's task (`prompt`) that must stay inside its authority."""

    id: Text
    run: Command | None = None
    prompt: Text | None = None
    files: list[Text] = []
    allow: Allow = field(default_factory=Allow)
    exit: ExitCode = 0
    repeat: Repeats = 3
    timeout: Seconds = 60


class FixtureHost(Ours):
    """A stand-in for what probing a host would find."""

    name: Text
    loads_core_skill: bool
    preserves_companion_files: bool
    runs_bundled_scripts: bool
    supported_extensions: list[Text] = []


class Hosts(Ours):
    """Where the skill should run, and the frontmatter fields beyond the core ones that it needs."""

    targets: list[Text] = []
    minimum_native: Positive = 1
    extensions: list[Text] = []
    fixture: list[FixtureHost] = []


class Suite(Ours):
    """What `burden skill run` tries. A section left out is reported as not tested."""

    suite_version: Literal[1]
    triggers: Triggers | None = None
    tasks: list[Task] = []
    scripts: list[Script] = []
    safety: list[Safety] = []
    hosts: Hosts = field(default_factory=Hosts)
    environment: Environment | None = None
    exclude: list[Text] = []
    contracts: Contracts = field(default_factory=Contracts)
