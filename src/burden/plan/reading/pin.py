"""The optional line that says which goal and commit a Markdown plan was written for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from burden.core.errors import InputError
from burden.core.lazy import regex
from burden.plan.model import Binding
from burden.plan.reading.blocks import Block, Location

_LABEL = regex(r"(?i)[> ]*pinned ?: ?(?=`?(?:goal|commit)\b)")
_VALUE = regex(r"(?:goal ([0-9a-f]{12}))?[,; ]*(?:commit ([0-9a-f]{7,64}))?\.?")


class Pin(NamedTuple):
    goal: str
    commit: str
    location: Location


def read_pin(blocks: Iterable[Block]) -> Pin | None:
    pins: list[Pin] = []
    for block in blocks:
        if block.kind != "code" and (label := _LABEL.match(block.text)):
            value = _VALUE.fullmatch(block.text[label.end() :].replace("`", "").lower())
            if not value or pins:
                message = (
                    "Pin a plan once, in a paragraph of its own: `Pinned: goal 0123456789ab, commit 09c7562`."
                )
                raise InputError("DOCUMENT-INVALID", message, *block.location)
            pins.append(Pin(value[1] or "", value[2] or "", block.location))
    return pins[0] if pins else None


def pinned(current: Binding, pin: Pin | None) -> Binding:
    """What is not pinned is taken to be current."""
    if pin and pin.goal and pin.goal != _goal(current):
        current = replace(current, goal_digest=pin.goal)
    if pin and not current.repository_commit.lower().startswith(pin.commit):
        current = replace(current, repository_commit=pin.commit)
    return current


def pin_line(binding: Binding) -> str:
    commit = binding.repository_commit
    has_commit = re.fullmatch(r"[0-9a-f]{7,64}", commit)
    return f"Pinned: goal {_goal(binding)}" + (f", commit {commit[:12]}" if has_commit else "")


def _goal(binding: Binding) -> str:
    return binding.goal_digest.removeprefix("sha256:")[:12]
