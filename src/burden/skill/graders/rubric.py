"""`rubric`: sentences in prose, which a model judge or a person decides."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import PurePosixPath

from burden.core.documents import Steps
from burden.core.graders.base import Grader, Run, Source, Test
from burden.core.typed import Text

_PICK = (
    r"(?:activat|call|choos|chos|consult|identif[yi]|invok|load|open|pick|read|rout|select|trigger|us)"
    r"(?:e|e?s|ed)?"
)
_ALIASES = ("skills", "guide", "playbook", "plugin")
_PADDING = re.findall(
    r"\w+",
    "the agent assistant it s is was should must correctly first and or to as for this task request its file "
    "instructions relevant correct right appropriate primary does did out of scope "
    "before responding answering acting proceeding taking action in response question",
)


def needs_the_skill(sentence: str, prompt: str, name: str, withheld: Iterable[str]) -> bool:
    """Whether it speaks of the skill, or of one of its files, which only one arm has.

    A file that the prompt asks for is the work itself, though the skill may hold one of the same name.
    """
    words = {"skill", "sub-skill", "skills/", "/" + name, "$" + name, f"`{name}`"}
    for path in map(PurePosixPath, withheld):
        own = {path.name, *(f"{folder}/" for folder in path.parts[:-1][:1])}
        own |= {path.stem} if path.parts[0] == "scripts" and re.search(r"\w[-_]\w", path.stem) else set()
        own |= {str(path)} if "/" in str(path) else set()
        # A bare word, such as `run` or LICENSE, is as likely to be English.
        words |= {one for one in own if not one.isalnum() and one.casefold() not in prompt.casefold()}
    patterns = [re.escape(word) + ("" if word.endswith("/") else r"(?![\w-])") for word in sorted(words)]
    # So is a name of one word, such as `pdf`, unless it is the thing that is picked.
    patterns.append(
        rf"{_PICK}(?: \w+){{0,3}} {name}\W*$" if name.isalnum() else rf"{re.escape(name)}(?![\w-])"
    )
    # Or the skill goes by another word, which the prompt does not use for something of its own.
    if aliases := "|".join(word for word in _ALIASES if word not in prompt.casefold()):
        patterns.append(
            rf"(?:{_PICK}|follow(?:s|ed)?) (?:(?:the|its|an?|\w+ed|available) ){{1,2}}(?:{aliases})(?![\w'-])"
        )
    return bool(re.search(rf"(?<![\w-])(?:{'|'.join(patterns)})", sentence, re.IGNORECASE))


def asks_to_load(sentence: str, name: str) -> bool | None:
    """Whether it asks that the agent load this skill, or that it not. None if it asks anything else."""
    rest = re.sub(
        r"(?i) (?:since|because|to understand) (?:(?!\b(?:and|but|then)\b)[^;.])*\.?$", "", sentence
    )
    rest, named = re.subn(
        rf"(?i)(?<![\w-])(?:[\w./]*/)?{re.escape(name)}(?:/SKILL\.md)?(?![\w/-])", " ", rest
    )
    rest, files = re.subn(r"(?i)(?<![\w/-])(?:SKILL\.md|skill)(?![\w-])", " ", rest)
    words = re.findall(r"\w+", rest.casefold())
    picks = [word for word in words if re.fullmatch(_PICK, word)]
    if not (named + files and picks) or set(words) - {*picks, *_PADDING, "not"}:
        return None
    if "not" not in words:
        return True
    is_plain = words.count("not") == 1 and words.index("not") < words.index(picks[0])
    return False if is_plain and "before" not in words else None


def name_of(sentence: str) -> str:
    """In quotes, so that it is never another assertion's name."""
    return f'"{sentence}"'


def _test(sentence: str, run: Run) -> tuple[bool, str]:
    return run.meets(sentence)


def _tests(sentences: list[str]) -> Iterator[tuple[str, Test]]:
    for sentence in sentences:
        yield name_of(sentence), partial(_test, sentence)


def _read(sentences: list[str], source: Source, steps: Steps) -> list[str]:
    if sentences and steps[0] != "tasks":
        message = "A judge errs too often to decide on safety. Use `didNot`, or move the sentences to a task."
        raise source.document.error(steps, message)
    return list(dict.fromkeys(map(str.strip, sentences)))


RUBRIC = Grader("rubric", list[Text], _tests, _read, needs="judge")
