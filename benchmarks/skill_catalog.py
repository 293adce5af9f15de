"""The figures of docs/skill/catalog.md.

python benchmarks/skill_catalog.py weights METATOOL [--embeddings]   # a clone of HowieHwong/MetaTool
python benchmarks/skill_catalog.py ranking SKILLS [--embeddings]     # `skills` in a clone of NVIDIA/skills
python benchmarks/skill_catalog.py speed SKILLS
"""

import csv
import json
import random
import re
import resource
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from burden.capture.embeddings import MiniLm
from burden.core.status import Status
from burden.skill.catalog import similarity
from burden.skill.catalog.library import Entry, read_entry


def rates(ranker, labelled):
    """A tie counts against the right skill."""
    rows = ranker.scores([prompt for prompt, _ in labelled])
    ranks = np.array([(row >= row[right]).sum() for row, (_, right) in zip(rows, labelled, strict=True)])
    return f"first {(ranks == 1).mean():.1%}, in the first five {(ranks <= 5).mean():.1%}, of {len(ranks)}"


def weights(clone, embed):
    tools = json.loads((clone / "dataset/plugin_des.json").read_text())
    number = {name: at for at, name in enumerate(tools)}
    with (clone / "dataset/data/all_clean_data.csv").open(newline="") as stream:
        rows = [(row["Query"], row["Tool"]) for row in csv.DictReader(stream)]
    labelled = [(q, number[tool]) for q, tool in rows if tool in tools and tool.lower() not in q.lower()][::8]
    skills = [(re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name), text) for name, text in tools.items()]
    once = cache(embed) if embed else None
    ranker = similarity.Ranker(skills, once and (lambda texts: once(tuple(texts))))
    name = "EMBEDDING_WEIGHT" if embed else "WORD_WEIGHT"
    for weight in (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 1) if embed else (0, 0.15, 0.3, 0.5, 1):
        setattr(similarity, name, weight)
        print(f"{name} {weight}: {rates(ranker, labelled)}")


def entries_in(folder):
    files = sorted(folder.glob("*/SKILL.md"))
    return [read_entry(Entry(file.parent.name, str(file.parent), Status.PASS), []) for file in files]


def ranking(folder, embed):
    entries = entries_in(folder)
    ranker = similarity.Ranker([(one.name, one.description) for one in entries], embed)
    labelled = [(prompt, at) for at, one in enumerate(entries) for prompt in one.prompts]
    print(f"{len(entries)} skills: {rates(ranker, labelled)}")


def speed(folder, _):
    """3,000 made-up skills: real descriptions and prompts with their words shuffled, and 100 lines each."""
    entries, draw = entries_in(folder), random.Random(0)

    def shuffled(text):
        words = re.findall(r"\w+", text)
        return " ".join(draw.sample(words, len(words)))

    with TemporaryDirectory() as scratch:
        for number in range(3000):
            model, name = entries[number % len(entries)], f"made-up-{number}"
            (skill := Path(scratch, name)).joinpath("evals").mkdir(parents=True)
            words = draw.choices(re.findall(r"\w+", model.description), k=1200)
            body = "\n".join(" ".join(words[at : at + 12]) for at in range(0, 1200, 12))
            head = f"name: {name}\ndescription: {shuffled(model.description)[:1000]}"
            (skill / "SKILL.md").write_text(f"---\n{head}\n---\n# Steps\n\n{body}\n")
            cases = [{"query": shuffled(prompt), "should_trigger": True} for prompt in model.prompts]
            if cases:
                (skill / "evals/triggers.json").write_text(json.dumps(cases))
        began = time.monotonic()
        command = [sys.executable, "-m", "burden", "skill", "catalog", scratch, "--json"]
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        seconds, used = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{len(report['skills'])} skills, {report['prompts']['ranked']} prompts: {seconds:.1f} s, "
        f"{used.ru_utime + used.ru_stime:.1f} s of processor time, {used.ru_maxrss / 1024:.0f} MB"
    )


if __name__ == "__main__":
    measure = {"weights": weights, "ranking": ranking, "speed": speed}[sys.argv[1]]
    measure(Path(sys.argv[2]), MiniLm(None) if "--embeddings" in sys.argv else None)
