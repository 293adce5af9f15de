"""A plan with its context, however they were written, and the way back from a finding to its line."""

import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from burden.core.documents import Document
from burden.core.findings import Finding
from burden.plan.model import Context, Plan

TYPED = "yaml"


class LoadedPlan(Struct):
    plan: Plan
    context: Context
    own_context: bool
    """The context is made of the plan's own words, so it cannot give a pass."""
    form: str
    """`yaml`, which stands for JSON too, or one of the Markdown forms."""
    path: Path
    files: list[Path]
    """Those that the plan and its context were read from."""
    documents: dict[str, Document]
    """The `plan` and the `context`, as plain values."""
    ticked: frozenset[str] = frozenset()
    warnings: list[Finding] = field(default_factory=list)
    """What could not be read. Each has its file and line already."""
    stored_context: bool = False
    """It was read from a file, so its sources may have changed since."""
    _lines: dict[str, Any] = field(default_factory=dict)

    @property
    def is_markdown(self) -> bool:
        return self.form != TYPED

    def locate(self, finding: Finding) -> Finding:
        """From a pointer into `plan` or `context`, to the file and the words in which it is mended."""
        if finding.path not in self.documents:
            return finding
        if self.is_markdown and not self.stored_context and finding.pointer == "/repository/commit":
            # The context took its commit from the plan's pin.
            fix = "Review what changed, and update the plan. Then put the new commit in its `Pinned:` line."
            message = finding.message.replace("The context is for", "The plan is pinned to")
            finding = finding._replace(path="plan", pointer="/binding", message=message, fix=fix)
        name, steps = finding.path or "", (finding.pointer or "").split("/")[1:]
        document = self.documents[name]
        if self.is_markdown:
            from burden.plan.reading.advice import in_markdown

            finding = in_markdown(finding, self.context, stored_context=self.stored_context)
        if origin := re.fullmatch(r"(.+):(\d{1,9})", _origin(document.value, steps)):
            start = os.path.dirname(document.path) if document.text else ""
            return finding._replace(
                path=os.path.normpath(os.path.join(start, origin[1])), line=int(origin[2])
            )
        if not (steps and document.text):
            return finding._replace(path=document.path, line=None)
        if name not in self._lines:
            from burden.core.yaml_text import Lines

            self._lines[name] = Lines(document.text)
        return finding._replace(path=document.path, line=self._lines[name].of(steps))


def _origin(value: dict[str, Any], steps: list[str]) -> str:
    """Of the innermost row on the way that has one. Its key is the list's name and the row's id."""
    origins, name = value.get("origins", {}), ""
    origin = origins.get(steps[0], "") if steps else ""
    node: Any = value
    for step in steps if origins else ():
        if isinstance(node, list) and step.isdigit() and isinstance(node := node[int(step)], dict):
            origin = origins.get(f"{name}/{node.get('id')}", origin)
        elif isinstance(node, dict):
            node, name = node.get(step), step
    return str(origin)
