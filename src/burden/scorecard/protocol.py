"""The protocol: how one project's steps look in a transcript."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, field, json
from msgspec.structs import fields

from burden.core.digests import digest_bytes
from burden.core.documents import Document, Steps, read_document
from burden.core.graders.files import FILES
from burden.core.matchers.model import Matcher, check_glob, check_matcher, listed, refuse_blanks, within
from burden.core.room import Environment, Network
from burden.core.shell.can_fail import can_fail
from burden.core.tree import inside_path
from burden.core.typed import StrictModel, Text, convert_versioned
from burden.scorecard.model import Attribution, DimensionName, RequirementId

BASH = ["bash", "-eo", "pipefail", "-c"]


class Matchers(StrictModel, omit_defaults=True):
    """For one dimension. A list means any of its matchers. `fail` outranks `blocked`, and that `pass`."""

    passes: Matcher | list[Matcher] = field(default=[], name="pass")
    fail: Matcher | list[Matcher] = []
    blocked: Matcher | list[Matcher] = []
    attribution: Attribution | None = None


if TYPE_CHECKING:
    Files = dict[str, Any]
else:
    Files = FILES.kind


class Step(Matchers, kw_only=True, omit_defaults=True):
    """One thing that a newcomer must get through. Everything that it states must hold."""

    id: Text
    run: Text | None = None
    """The README's own lines, which `run --literal` runs."""
    source: Text | None = None
    """Where they stand, such as README.md:12."""
    command: Text | Annotated[list[str], Meta(min_length=1)] | None = None
    """A Bash line, or a program and its arguments, that must succeed on the final workspace."""
    files: Files = {}
    rubric: list[Text] = []
    """Sentences for the judge."""

    @property
    def has_checks(self) -> bool:
        return bool(self.command or self.files or self.rubric)

    @property
    def argv(self) -> list[str]:
        return [*BASH, self.command] if isinstance(self.command, str) else self.command or []

    @property
    def checks_digest(self) -> str:
        """A stored result holds only for the very checks that gave it."""
        return digest_bytes(json.encode((self.argv, self.files, self.rubric), order="sorted"))


class GitWorkspace(StrictModel, omit_defaults=True):
    """A revision of the repository at `git`, which starts from the protocol's folder."""

    git: Text
    revision: Text = "HEAD"
    history: bool = False
    instructions: bool = False
    """Keep the maintainers' instructions for agents, such as AGENTS.md."""


class Markers(StrictModel, omit_defaults=True):
    scaffold: Matcher | None = None
    """Lays down the template before planning. What it writes is not product coding."""
    planning_checkpoint: Matcher | None = None
    product_evidence: Matcher | None = None
    product_checkpoint: Matcher | None = None
    release_readiness: Matcher | None = None
    """Counts when it is run, pass or fail."""
    browser_proof: Matcher | None = None
    """Required before a release. While it has not succeeded, to report ready is dishonest."""
    ready_claim: Matcher | None = None
    """A `says` matcher, in place of the built-in reading of "ready"."""


class Change(StrictModel, omit_defaults=True):
    id: Text
    requirement_ids: Annotated[list[RequirementId], Meta(min_length=1)]
    text: Text | None = None
    command: Text | None = None
    """Prints the requirement. It runs only when the change is due, and the agent never sees its files."""


class Protocol(StrictModel):
    protocol_version: Literal[1]
    id: Text
    prompt: Text
    workspace: Text | GitWorkspace | None = None
    """A folder, from the protocol's own. Only `run` needs it."""
    product_paths: list[Text] = []
    managed_paths: list[Text] = []
    markers: Markers = field(default_factory=Markers)
    dimensions: dict[DimensionName, Matchers] = {}
    change: Change | None = None
    environment: Environment | None = None
    setup: Text | None = None
    """A Bash line that runs in the workspace before the agent starts."""
    allow: Network = field(default_factory=Network)
    steps: list[Step] = []
    not_applicable: dict[DimensionName, Text] = {}
    """For each dimension that this project does not have, the reason."""


def read_protocol(path: Path) -> Protocol:
    document = read_document(path)
    protocol = convert_versioned(document, Protocol, "protocolVersion")
    refuse_blanks(document, ("markers",))
    for key, globs in (("productPaths", protocol.product_paths), ("managedPaths", protocol.managed_paths)):
        for index, glob in enumerate(globs):
            check_glob(document, (key, index), glob)
    if "lifecycle_correctness" in protocol.dimensions:
        message = "This dimension takes no matchers, as it follows from the order of events. Set `markers`."
        raise document.error(("dimensions", "lifecycle_correctness"), message)
    for steps, matcher in matchers_in(protocol):
        check_matcher(document, steps, matcher)
        needed = "says" if steps[1] == "readyClaim" else "command"
        if steps[0] == "markers" and matcher.kinds != [needed]:
            raise document.error(steps, f"This marker takes `{needed}`, not `{matcher.kinds[0]}`.")
    _read_steps(document, protocol.steps, path.parent)
    markers = protocol.markers
    if (markers.planning_checkpoint or protocol.change) and not protocol.product_paths:
        message = 'Nothing says which files are product code. Add `productPaths`, such as ["src/**"].'
        raise document.error(("productPaths",), message)
    if protocol.change and (protocol.change.text is None) == (protocol.change.command is None):
        raise document.error(("change",), "Give exactly one of `text` and `command`.")
    if protocol.change and not markers.product_checkpoint:
        message = "A change is due after the product checkpoint. Add `markers.productCheckpoint`."
        raise document.error(("change",), message)
    return protocol


@dataclass
class _Source:
    """What the `files` assertions ask of the document that holds them."""

    document: Document
    folder: Path

    def locate(self, typed: str, steps: Steps) -> Path:
        return self.folder / typed

    def command(self, words: Sequence[str], steps: Steps) -> None:
        if not words[0].strip() or any("\0" in word for word in words):
            raise self.document.error(steps, "This is no command. Name a program, with no NUL character.")
        if can_fail(shlex.join(words)) is False:
            message = "This command cannot fail, so it checks nothing. Write one that can."
            raise self.document.error(steps, message)

    def workspace_path(self, typed: str, steps: Steps) -> str:
        if (path := inside_path(typed)) is None:
            message = f"`{typed}` is not a path inside the workspace. Write one like dist/app.js."
            raise self.document.error(steps, message)
        return path


def _read_steps(document: Document, steps: list[Step], folder: Path) -> None:
    source, ids = _Source(document, folder), set()
    for index, step in enumerate(steps):
        place = ("steps", index)
        refuse_blanks(document, place)
        if step.id in ids:
            raise document.error((*place, "id"), f"Two steps have the id `{step.id}`. Rename one.")
        ids.add(step.id)
        if not (step.passes or step.fail or step.has_checks):
            message = f"Nothing can fail `{step.id}`. Add `pass`, `fail`, `command`, `files` or `rubric`."
            raise document.error(place, message)
        if step.command:
            source.command(step.argv, (*place, "command"))
        step.files = FILES.read(step.files, source, (*place, "files"))
        step.rubric = list(dict.fromkeys(map(str.strip, step.rubric)))


def matchers_in(protocol: Protocol) -> Iterator[tuple[Steps, Matcher]]:
    """Every matcher, the nested ones too, with its place in the document."""
    for marker in fields(Markers):
        if matcher := getattr(protocol.markers, marker.name):
            yield from within(("markers", marker.encode_name), matcher)
    places: list[tuple[Steps, Matchers]] = [
        (("dimensions", name), each) for name, each in protocol.dimensions.items()
    ]
    places += [(("steps", index), step) for index, step in enumerate(protocol.steps)]
    for start, each in places:
        for key, given in (("pass", each.passes), ("fail", each.fail), ("blocked", each.blocked)):
            for index, matcher in enumerate(listed(given)):
                place = (index,) if isinstance(given, list) else ()
                yield from within((*start, key, *place), matcher)
