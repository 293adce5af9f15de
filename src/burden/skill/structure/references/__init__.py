"""Do a skill's references lead to its files, and does something lead to every file?"""

from collections.abc import Callable, Iterable

from burden.core.findings import Finding
from burden.core.tree import Tree
from burden.skill.layout import is_visible_to_agents
from burden.skill.structure.references.bundle import Bundle
from burden.skill.structure.references.rules import judge_document

ReadText = Callable[[str], str | None]


def judge_references(
    bundle: Bundle, skill_file: str, read_text: ReadText, *, want_unreferenced: bool
) -> list[Finding]:
    companions = [
        path
        for path in bundle.tree.files
        if path != skill_file and path.lower().endswith((".md", ".markdown")) and is_visible_to_agents(path)
    ]
    findings = []
    for path in (skill_file, *companions):
        if text := read_text(path):
            findings += judge_document(bundle, path, text, is_skill_file=path == skill_file)
    if want_unreferenced:
        from burden.skill.structure.references.unreferenced import unreferenced_files

        findings += unreferenced_files(bundle, skill_file, read_text)
    return findings


def reached_from(tree: Tree, starts: Iterable[str], read_text: ReadText) -> set[str]:
    """The starts that are in the tree, and every file that they name or import, transitively."""
    from burden.skill.structure.references.reach import Reach

    return Reach(tree).walk(starts, read_text)
