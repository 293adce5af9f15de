"""Try SmolLM2, served by llama.cpp on loopback, as a judge: `burden judge calibrate` on LLMBar's labels.

    pip install gguf huggingface_hub
    git clone https://github.com/princeton-nlp/LLMBar
    python benchmarks/judge_smollm2.py LLMBar [--size 135M] [--pairs N] [--threads N]

LLMBar's authors (arXiv:2310.07641) pair an output that follows an instruction with one that does not. Each
output of the shortest pairs is an item here. Exits 1 if the command gives no measurement.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from smollm2 import get_model, serve

from burden.core.model_judge.calibration import read_calibration, standing

SENTENCE = "The answer follows the task's instruction faithfully and correctly."
TEXTS = ("input", "output_1", "output_2")
# Left free, the model writes on until its context is full. This holds it to a short reply of the form asked.
GRAMMAR = r"""
root ::= "{\"quote\": \"" [^"\\\n]{0,24} "\", \"verdict\": \"" ("met" | "not met" | "cannot tell") "\"}"
"""
SERVER = ("--temp", "0", "--grammar", GRAMMAR)


def labels_of(llmbar: Path, pairs: int) -> dict[str, Any]:
    files = sorted(llmbar.glob("Dataset/LLMBar/**/dataset.json"))
    rows = [row for file in files for row in json.loads(file.read_bytes())]
    items = [
        {
            "material": {"prompt": row["input"], "answer": row[f"output_{side}"]},
            "labels": [{"sentence": SENTENCE, "answer": "met" if side == row["label"] else "not met"}],
        }
        for row in sorted(rows, key=lambda row: sum(len(row[key]) for key in TEXTS))[:pairs]
        for side in (1, 2)
    ]
    labeller = {"kind": "person", "name": "the authors of LLMBar"}
    return {"labelsVersion": 1, "labeller": labeller, "items": items}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llmbar", type=Path, help="a clone of princeton-nlp/LLMBar")
    parser.add_argument("--size", choices=["135M", "360M", "1.7B"], default="135M")
    parser.add_argument("--pairs", type=int, default=50)
    parser.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()
    name, folder = f"SmolLM2-{given.size}-Instruct", Path(tempfile.mkdtemp(prefix="burden-judge-"))
    (folder / "labels.json").write_text(json.dumps(labels_of(given.llmbar, given.pairs), indent=2))
    with serve(get_model(name), given.threads, folder / "server.log", SERVER) as url:
        options = f"--judge-model {name} --judge-base-url {url} --jobs 2 --report json=report.json"
        command = f"-m burden judge calibrate labels.json -o calibration.json {options}"
        start = time.perf_counter()
        code = subprocess.run([sys.executable, *command.split()], cwd=folder).returncode
    print(f"\n{name}: exit {code} after {time.perf_counter() - start:.0f} s. Records are in {folder}")
    if not (folder / "calibration.json").exists():
        return 1
    record = read_calibration(folder / "calibration.json")
    print(f"Read back as a gate reads it, the record is {standing(record, record.judge).status}.")
    report = json.loads((folder / "report.json").read_bytes())
    reasons = Counter(one["reason"][:60] for one in report["disagreements"] if one["vote"] == "cannot tell")
    for reason, number in reasons.most_common(5):
        print(f"{number:4} cannot tell: {reason}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
