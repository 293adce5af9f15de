"""REF-BROKEN and REF-ESCAPES."""

import posixpath
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING

from burden.core.findings import Finding, Rule, Severity
from burden.skill.layout import SKILL_FILE
from burden.skill.structure.references import links, mentions, origin
from burden.skill.structure.references.bundle import PLUGIN_ROOT, PathIndex, is_in_evals, leaves

if TYPE_CHECKING:
    from burden.skill.structure.markdown import Piece

REF_BROKEN = Rule(
    "REF-BROKEN",
    "The skill points to a file of its own that is missing, or is spelled in another case.",
    "Add the file to the skill, or correct the path.",
    under_spec="error",
)
REF_ESCAPES = Rule(
    "REF-ESCAPES",
    "A reference leaves the bundle. A skill is installed alone, so what lies outside it will not be there.",
    "Copy the file into the skill, or link to it by URL. If it is the plugin's, gate the plugin whole.",
    under_spec="warning",
)

_SAMPLE_DOCUMENTS = ("markdown", "md", "mdx")
_SETTINGS = ("json", "jsonc", "yaml", "yml", "toml")


def judge_references(bundle: PathIndex, markdown: Mapping[str, str]) -> Iterator[Finding]:
    checkout = origin.Checkout(bundle, markdown)
    for path, text in markdown.items():
        may_miss = links.may_miss(bundle, path, text)
        if may_miss or any(mentions.missing_paths(bundle, path, text.encode())):
            judge = _DocumentJudge(bundle, path, text, checkout)
            if may_miss or judge.may_fault_a_mention():
                yield from sorted(
                    [*judge.link_findings(), *judge.mention_findings()], key=lambda one: one.line or 0
                )


class _DocumentJudge:
    def __init__(self, bundle: PathIndex, path: str, text: str, checkout: origin.Checkout) -> None:
        from burden.skill.structure.markdown import Document

        self.bundle, self.path, self.is_skill_file = bundle, path, path == SKILL_FILE
        self.document = Document(text)
        self.linked: set[str] = set()
        self.checkout = checkout
        self.is_template = origin.is_template(path)
        self.is_for_people = origin.is_for_people(path)
        self.is_copied = not self.is_skill_file and origin.is_copied_page(text)
        self.output_templates = origin.OutputTemplates(self.document)

    @cached_property
    def pieces(self) -> list["Piece"]:
        return list(self.document.pieces(spans=False))

    @cached_property
    def starts(self) -> list[int]:
        return [piece.start for piece in self.pieces]

    def may_fault_a_mention(self) -> bool:
        """False when no missing path would count, in prose or in a shell's block. That spares the parse."""
        return any(
            self._mention_severity(mention, is_run=is_run, in_block=False)
            for mention in mentions.missing_paths(self.bundle, self.path, self.document.source)
            for is_run in {False, mention.is_run("sh")}
        )

    def link_findings(self) -> Iterator[Finding]:
        for piece in self.pieces:
            for written, below in links.destinations(piece):
                if miss := links.miss(self.bundle, self.path, written):
                    self.linked.update(miss.places)
                    line = self.document.line(piece.start) + below
                    if severity := self._link_severity(miss, line):
                        yield from self._findings("The link to", miss.written, miss.places, line, severity)

    def mention_findings(self) -> Iterator[Finding]:
        missing = sorted(
            mentions.missing_paths(self.bundle, self.path, self.document.source, self._is_in_link),
            key=lambda mention: mention.start,
        )
        by_place: dict[str, list[mentions.Mention]] = {}
        for mention in missing:
            by_place.setdefault(mention.places[0], []).append(mention)
        is_output = cache(lambda place: any(mention.is_output for mention in by_place[place]))
        found: set[tuple[str, int]] = set()
        for mention in missing:
            place, line = mention.places[0], self.document.line(mention.start)
            piece = self._piece_at(mention.start)
            if piece and (piece.kind in ("link", "html") or piece.language in _SAMPLE_DOCUMENTS):
                continue
            # The variable in a block of settings shows how to write a plugin.
            if piece and piece.language in _SETTINGS and place.startswith(PLUGIN_ROOT):
                continue
            if is_output(place):
                continue
            in_block = piece is not None and piece.kind == "block"
            is_run = mention.is_run(piece.language if piece and in_block else None)
            severity = self._mention_severity(mention, is_run=is_run, in_block=in_block)
            if severity == "error" or (severity and (place, line) not in found and place not in self.linked):
                found.add((place, line))
                subject = "The command's script" if is_run else "The path"
                yield from self._findings(subject, mention.written, mention.places, line, severity)

    def _link_severity(self, miss: links.Miss, line: int) -> Severity | None:
        if self.bundle.respelled(miss.places):
            return "error"
        is_from_elsewhere = self.is_copied or self.output_templates.hold(line, miss.written)
        if is_from_elsewhere and not origin.names_own_folder(self.bundle, miss.written):
            if self.bundle.escapes(miss.places[0]):
                return None
            if not any(map(self.bundle.is_left_out, miss.places)):
                return "warning"
        if self.bundle.escapes(miss.places[0]) or any(map(self.bundle.is_left_out, miss.places)):
            return None if self.is_template or self.is_for_people else "error"
        # Deep in another tree, `SKILL.md` or `config.yaml` is another file of the same name.
        is_deep = miss.places[0].count("/") > 1 and not origin.names_own_folder(self.bundle, miss.written)
        if self.is_for_people and (is_deep or not self.bundle.namesake(miss.places[0])):
            return "warning"
        if self.is_template:
            return "warning" if self.bundle.namesake(miss.places[0]) else None
        return "error"

    def _mention_severity(
        self, mention: mentions.Mention, *, is_run: bool, in_block: bool
    ) -> Severity | None:
        if self.bundle.respelled(mention.places):
            return "error" if is_run else "warning"
        if self.is_for_people or not (is_run or mention.is_anchored or not in_block):
            return None
        if not is_run and mention.is_illustration:
            return None
        if mention.is_anchored:
            return "error" if is_run and not self.is_template else "warning"
        if (
            leaves(place := mention.places[0])
            or place.startswith(PLUGIN_ROOT)
            or self.bundle.is_left_out(place)
        ):
            return None if self.is_template else "error" if is_run else "warning"
        return self._unanchored_severity(mention, is_run=is_run)

    def _unanchored_severity(self, mention: mentions.Mention, *, is_run: bool) -> Severity | None:
        folder = mention.places[0].partition("/")[0]
        is_shipped = folder in self.bundle.folders
        if not is_shipped and not (self.is_skill_file and (is_run or folder == "references")):
            return None
        owner = mentions.other_owner(self.bundle, mention, self.document.source)
        if owner and not (is_run and (is_shipped or owner == "skill")):
            return None
        if not is_run or owner or self.is_template:
            return "warning"
        is_copied = self.is_copied and not self.bundle.namesake(mention.places[0])
        return "warning" if is_copied or self.checkout.may_hold(mention.places[0]) else "error"

    def _is_in_link(self, offset: int) -> bool:
        piece = self._piece_at(offset)
        return piece is not None and piece.kind == "link"

    def _piece_at(self, offset: int) -> "Piece | None":
        """The outermost of the last few: a link's text may hold images."""
        index = bisect_right(self.starts, offset)
        return next((piece for piece in self.pieces[max(0, index - 4) : index] if offset < piece.end), None)

    def _findings(
        self, subject: str, written: str, places: list[str], line: int, severity: Severity
    ) -> list[Finding]:
        subject += " " + (written if len(written) <= 200 else written[:200] + "...")

        def finding(rule: Rule, fault: str, fix: str | None) -> Finding:
            found = rule.finding(f"{subject} {fault}", self.path, line, fix=fix, severity=severity)
            return found._replace(cause=self._cause(written, places))

        if self.bundle.escapes(places[0]):
            return [finding(REF_ESCAPES, *self._escape(places[0]))]
        findings = [finding(REF_BROKEN, *self._break(places))]
        # Mending the path is not enough for a skill alone, when the file is its plugin's.
        if severity == "error" and not self.bundle.plugin and self._misplaced(places):
            findings.append(finding(REF_ESCAPES, *self._escape(places[0])))
        return findings

    def _cause(self, written: str, places: list[str]) -> str:
        """The missing file, by one name wherever it is written."""
        if places == [".."]:
            return written.partition("#")[0]
        return places[-1] if written.startswith(places[-1]) and "/" in places[-1] else places[0]

    def _escape(self, place: str) -> tuple[str, str]:
        if found := self.bundle.in_authors_plugin(place):
            root, path = found
            return (
                f"needs the skill's plugin: the file is {(root / path).as_posix()}.",
                f"Gate the plugin whole: `burden skill run {root.as_posix()}`. "
                "Or copy the file into the skill.",
            )
        if place.startswith(PLUGIN_ROOT):
            return (
                f"needs a plugin: the file is {place.removeprefix(PLUGIN_ROOT)} from the plugin's root.",
                "Gate the plugin whole, by its folder. Or copy the file into the skill.",
            )
        whole = "plugin" if self.bundle.plugin else "skill"
        return f"leads out of the {whole}.", f"Copy the file into the {whole}, or link to it by URL."

    def _break(self, places: list[str]) -> tuple[str, str | None]:
        if hidden := next(filter(self.bundle.is_left_out, places), None):
            fault = "names a file that is there, but does not ship: "
            if any(map(is_in_evals, hidden.split("/"))):
                return fault + "no agent sees evals/.", "Move the file out of evals/, or drop the reference."
            return (
                fault + "it is a file of the suite, is in `exclude`, or is ignored by git.",
                "Let the file ship, or drop the reference.",
            )
        fix = None
        if right := self.bundle.respelled(places):
            fix = f"The file is {right}; match its case and spelling."
        elif right := self._misplaced(places):
            fix = f"The plugin has it, outside the skill; write {PLUGIN_ROOT}{right}."
        elif right := self.bundle.namesake(places[0]):
            relative = posixpath.relpath(f"/{right}", f"/{posixpath.dirname(self.path)}")
            fix = f"The skill has {right}; if that is the one, write {relative}."
        elif is_in_evals(places[0]):
            fix = "Point at a file outside evals/, which no agent under test sees."
        elif places[0].startswith(PLUGIN_ROOT):
            fix = "Add the file to the plugin, or correct the path."
        whole = "plugin" if places[0].startswith(PLUGIN_ROOT) else "skill"
        return f"names a file that is not in the {whole}.", fix

    def _misplaced(self, places: list[str]) -> str | None:
        """A path that is written as the skill's, and is right from the plugin's root."""
        if self.bundle.respelled(places) or any(map(self.bundle.is_left_out, places)):
            return None
        found = self.bundle.in_authors_plugin(places[0])
        return found[1] if found else None
