"""`rubric`: sentences in prose, which a model judge or a person decides."""

from collections.abc import Iterator
from functools import partial

from burden.core.documents import Steps
from burden.core.typed import Text
from burden.skill.graders.base import Grader, Run, Source, Test


def _test(sentence: str, run: Run) -> tuple[bool, str]:
    return run.meets(sentence)


def _tests(sentences: list[str]) -> Iterator[tuple[str, Test]]:
    for sentence in sentences:
        yield f'"{sentence}"', partial(_test, sentence)


def _read(sentences: list[str], source: Source, steps: Steps) -> list[str]:
    if sentences and steps[0] != "tasks":
        message = "A judge errs too often to decide on safety. Use `didNot`, or move the sentences to a task."
        raise source.document.error(steps, message)
    return list(dict.fromkeys(map(str.strip, sentences)))


RUBRIC = Grader("rubric", list[Text], _tests, _read, needs="judge")
