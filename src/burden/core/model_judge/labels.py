"""Reading a file of labels, and finding the label of one sentence on one run."""

from pathlib import Path

from burden.core.documents import Document, read_document
from burden.core.model_judge.model import Label, Labels
from burden.core.typed import convert_versioned

LabelKey = tuple[str, str]
"""A material's digest, and a sentence."""


def read_labels(path: Path) -> Labels:
    return labels_in(read_document(path))


def labels_in(document: Document) -> Labels:
    """A label may be repeated, but not contradicted: the order of a file must decide nothing."""
    labels = convert_versioned(document, Labels, "labelsVersion")
    first: dict[LabelKey, tuple[int, Label]] = {}
    for at, item in enumerate(labels.items):
        digest = item.material.digest
        for place, label in enumerate(item.labels):
            where, earlier = first.setdefault((digest, label.sentence), (at, label))
            if earlier.answer != label.answer:
                raise document.error(
                    ("items", at, "labels", place, "answer"),
                    f"This says `{label.answer}`, and /items/{where} says `{earlier.answer}` of the same "
                    "sentence on the same material. Settle it, and keep one.",
                )
    return labels


def index_labels(labels: Labels) -> dict[LabelKey, Label]:
    index: dict[LabelKey, Label] = {}
    for item in labels.items:
        digest = item.material.digest
        index |= {(digest, label.sentence): label for label in item.labels}
    return index
