"""What is judged, a judge's votes on it, and people's labels of it."""

from typing import Literal

import msgspec

from burden.core.digests import digest_document
from burden.core.typed import StrictModel, Text

Answer = Literal["met", "not met", "cannot tell"]


class Material(StrictModel, omit_defaults=True):
    """All that a judge or a person is shown of one run. It never says which arm the run was in."""

    prompt: str
    answer: str
    files: dict[str, str] = {}
    """The text of each file that the run made or changed, by path."""
    actions: list[str] = []
    """What the agent did, in order: each tool call with its result."""
    left_out: list[str] = []
    """The agent's own work that is not shown, and why. With any, nothing follows from not finding a thing.

    A long tool result and a file that has no text are not listed here, but marked where they stand.
    """

    @property
    def digest(self) -> str:
        return digest_document(msgspec.to_builtins(self))


class JudgeId(StrictModel, frozen=True):  # type: ignore[misc]  # msgspec allows it.
    """What a calibration is bound to."""

    model: str
    """As the endpoint named it in its replies. Several are joined by commas."""
    prompt_digest: str

    @property
    def is_fixture(self) -> bool:
        return "scripted" in self.model.split(", ")


class Vote(StrictModel, omit_defaults=True):
    """A judge's reply on one sentence, as it came. What it counts as is worked out from this each time."""

    sentence: Text
    reply: str = ""
    fault: str = ""
    """Why there is no reply."""
    model: str = ""
    """The model that answered."""


class Counted(StrictModel, omit_defaults=True):
    """What a vote or a label counts as."""

    answer: Answer
    reason: str = ""
    quote: str = ""


class Labeller(StrictModel):
    """Who made the labels. A model's never calibrate a judge, or stand in for a person's."""

    kind: Literal["person", "model"]
    name: Text


class Label(StrictModel, omit_defaults=True):
    sentence: Text
    answer: Answer
    note: str = ""


class LabelledItem(StrictModel):
    material: Material
    labels: list[Label]


class Labels(StrictModel):
    """A label holds for the same sentence on the very same material, wherever that turns up."""

    labels_version: Literal[1]
    labeller: Labeller
    items: list[LabelledItem]
