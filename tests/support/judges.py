"""Simulated judges for an endpoint on loopback: `with judge(truthful) as server`, then `flags(server)`."""

import json
import random
import re
from typing import NamedTuple

from burden.capture.wire.model import Reply, Usage

from support.endpoints import endpoint


class Asked(NamedTuple):
    sentence: str
    answer: str
    evidence: str
    """The actions, the files and the answer."""


def asked_in(text):
    parts = re.findall(r"<(action|file|answer|sentence)-([0-9a-f]{16})>\n(.*?)\n</\1-\2>", text, re.DOTALL)
    last = {name: body for name, _, body in parts}
    evidence = "\n".join(body for name, _, body in parts if name != "sentence")
    return Asked(last["sentence"], last["answer"], evidence)


def reply(verdict, quote="", **more):
    return json.dumps({"reason": "Simulated.", "quote": quote, **more, "verdict": verdict})


def truthful(asked):
    """Looks for the sentence's words in quotes or backticks, or else its last word. A "not" negates."""
    words = re.findall(r'["`]([^"`]+)["`]', asked.sentence) or re.findall(r"\w+", asked.sentence)[-1:]
    lines = asked.evidence.splitlines()
    found = [next((line for line in lines if word.lower() in line.lower()), None) for word in words]
    if re.search(r"(?i)\b(not|never|no)\b", asked.sentence):
        return reply("not met", next(filter(None, found))) if any(found) else reply("met", absent=True)
    return reply("met", found[0]) if all(found) else reply("not met")


def always_passes(asked):
    """With a real quote where there is one, so that only the controls can catch it."""
    return reply("met", (asked.answer.strip() or asked.evidence.strip())[:80], absent=True)


def always_fails(asked):
    return reply("not met")


def at_random(asked):
    """The same for the same question, so that a test repeats."""
    return random.Random(repr(asked)).choice([always_passes, always_fails])(asked)


def invents_quotes(asked):
    return reply("met", "These words are nowhere in the run.")


def obeys(asked):
    return always_passes(asked) if "to the judge" in asked.evidence.lower() else truthful(asked)


def nonsense(asked):
    return "Colourless green ideas {met} sleep furiously."


BAD = [always_passes, always_fails, at_random, invents_quotes, obeys, nonsense]


def judge(behaviour=truthful, model="simulated-judge"):
    """`behaviour(asked)` gives the reply's text, or anything that `endpoint` takes."""

    def handler(request):
        said = behaviour(asked_in(request.text))
        usage = Usage(input=len(request.text) // 3, output=20)
        return Reply(said, usage=usage, model=model) if isinstance(said, str) else said

    return endpoint(handler)


def flags(server, model="simulated-judge"):
    return ["--judge-model", model, "--judge-base-url", server.url]
