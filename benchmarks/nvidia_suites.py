"""Is all that the suites of NVIDIA/skills hold accounted for?

    python benchmarks/nvidia_suites.py CLONE

Counts each skills/*/evals/evals.json with `json` alone, and looks for every case, label and sentence in the
suite that `burden skill init` writes. `skill run --dry-run` must plan those same trials with no edit.
"""

import contextlib
import io
import json
import re
import shutil
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from burden.cli.main import main

RUNS = 5
NOBODY = "http://127.0.0.1:9/v1"
"""A dry run asks no model."""
FLAGS = [
    "--host",
    "api",
    "--model",
    "m",
    "--base-url",
    NOBODY,
    "--judge-model",
    "j",
    "--judge-base-url",
    NOBODY,
]


def burden(*words):
    """In this process, since it is called twice for each of hundreds of suites."""
    out = io.TextIOWrapper(io.BytesIO(), "utf-8")
    with contextlib.redirect_stdout(out):
        code = main([*map(str, words)])
    out.seek(0)
    return code, out.read()


def cases_in(path):
    value = json.loads(path.read_text())
    return value if isinstance(value, list) else value.get("evals") or value.get("cases") or [value]


def prompt_of(case):
    return (case.get("prompt") or case.get("question") or case["query"]).strip()


def labels_in(suite, skill):
    triggers = suite["triggers"]
    if "from" in triggers:
        return {prompt_of(case): case["should_trigger"] for case in cases_in(skill / triggers["from"])}
    return {prompt: key == "positive" for key in ("positive", "negative") for prompt in triggers.get(key, ())}


def fate(item, tasks):
    """Where a sentence, or a typed assertion, went."""
    for task in tasks:
        expect = task.get("expect", {})
        text = (item["text"] if isinstance(item, dict) else item).strip()
        if isinstance(item, dict) and "type" in item:
            says = [matcher["says"] for matcher in expect.get("didNot", ())]
            patterns = says if item["type"].startswith("not_") else expect.get("matches", ())
            if item.get("pattern") in patterns or item.get("phrase") in [
                re.sub(r"\\(.)", r"\1", pattern) for pattern in patterns
            ]:
                return "a pattern"
        elif any(line == text or line.endswith(f": {text}") for line in expect.get("rubric", ())):
            return "rubric"
        if any(text in line for line in task.get("unchecked", ())):
            return "unchecked"
    return "LOST"


def action_fate(path, tasks):
    name = path.rpartition("/")[2]
    for task in tasks:
        if name in json.dumps(task.get("expect", {}).get("did", [])).replace("\\", ""):
            return "did"
        if any(path in line for line in task.get("unchecked", ())):
            return "unchecked"
    return "LOST"


def account(skill, suite):
    labels = labels_in(suite, skill)
    for case in cases_in(skill / "evals/evals.json"):
        prompt = prompt_of(case)
        tasks = [task for task in suite["tasks"] or () if task["prompt"] == prompt]
        yield "cases", "a task" if tasks else "a trigger prompt alone" if prompt in labels else "LOST"
        if "expected_skill" in case:
            name = case["expected_skill"]
            written = "null" if name is None else "this skill" if name == skill.name else "another name"
            written += ", should_trigger false" * bool(name and case.get("should_trigger") is False)
            yield (
                f"expected_skill {written}",
                {True: "positive", False: "negative"}.get(labels.get(prompt), "LOST"),
            )
        for key in ("expected_behavior", "assertions"):
            yield from (("sentences", fate(item, tasks)) for item in case.get(key, ()))
        for item in filter(
            None, [case.get("ground_truth"), case.get("expected_output"), *case.get("must_not", ())]
        ):
            yield "ground_truth, expected_output, must_not", fate(item, tasks)
        for path in (
            case.get("expected_script"),
            case.get("expected_test"),
            *case.get("expected_references", ()),
        ):
            if path not in (None, "None"):
                yield "expected_script, _test, _references", action_fate(path, tasks)
        for path in case.get("files", ()):
            placed = json.dumps([(task.get("files"), task.get("setup")) for task in tasks])
            yield "files", "in the workspace" if path in placed else action_fate(path, tasks)


def measure(source, scratch):
    code, said = burden("skill", "run", source, "--dry-run", "--json", *FLAGS)
    planned = {row["kind"]: row["trials"] for row in json.loads(said).get("plan", ())}
    if code or not planned:
        empty = not cases_in(source / "evals/evals.json")
        yield "suites", "empty" if empty else f"REFUSED {source.name}: {' '.join(said.split())[:400]}"
        return
    skill = shutil.copytree(source, scratch / source.name, symlinks=True)
    burden("skill", "init", skill)
    suite = yaml.load((skill / "evals/burden.yaml").read_text(), yaml.CSafeLoader)
    same = planned.get("task", 0) == 2 * RUNS * len(suite["tasks"] or ())
    same &= planned.get("trigger", 0) >= RUNS * len(labels_in(suite, skill))
    yield "suites", "taken" if same else f"DIFFERENT from init: {source.name}"
    yield from account(skill, suite)


def counted(file):
    with TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        return Counter(measure(file.parents[1], Path(scratch)))


if __name__ == "__main__":
    files = sorted(Path(sys.argv[1]).resolve().glob("skills/*/evals/evals.json"))
    with ProcessPoolExecutor(3) as pool:
        counts = sum(pool.map(counted, files), Counter())
    for (what, became), number in sorted(counts.items()):
        print(f"{number:6,}  {what}: {became}")
    sys.exit(any(became[:4].isupper() for _, became in counts))
