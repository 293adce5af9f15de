"""The page on which a person labels runs. It makes no request, and is told neither arms nor votes."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from burden import __version__
from burden.core.model_judge.model import Material
from burden.render.html import inline, templates


class Item(NamedTuple):
    material: Material
    sentences: Sequence[str]


def blinded(items: Iterable[tuple[Material, Sequence[str]]]) -> list[Item]:
    """Each material once, in an order that rests on its content alone: by prompt, then by digest."""
    merged: dict[tuple[str, str], Item] = {}
    for material, sentences in sorted(items, key=lambda item: list(item[1])):
        key = material.prompt, material.digest
        earlier = merged[key].sentences if key in merged else []
        merged[key] = Item(material, list(dict.fromkeys([*earlier, *sentences])))
    return [merged[key] for key in sorted(merged) if merged[key].sentences]


def render_review(items: Iterable[tuple[Material, Sequence[str]]], subject: str, command: str) -> str:
    """`items` must hold a sentence. `command` is the one that takes the saved file, as FILE."""
    style, style_digest = inline("page.css", "review.css")
    script, script_digest = inline("review.js")
    runs: list[dict[str, Any]] = [
        {"digest": material.digest, "material": msgspec.to_builtins(material), "sentences": sentences}
        for material, sentences in blinded(items)
    ]
    page = templates().get_template("review.html")
    return page.render(
        subject=subject,
        command=command,
        version=__version__,
        runs=runs,
        style=style,
        style_digest=style_digest,
        script=script,
        script_digest=script_digest,
    )
