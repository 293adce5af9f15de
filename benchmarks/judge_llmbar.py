"""Feed calibration the recorded verdicts of LLMBar's judges, and compare with the recorded accuracies.

    git clone https://github.com/princeton-nlp/LLMBar
    python benchmarks/judge_llmbar.py LLMBar

The labels and verdicts are the work of LLMBar's authors (arXiv:2310.07641), and of the sets that they
processed. Exits 1 unless every figure agrees.
"""

import argparse
import json
import math
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from statsmodels.stats.inter_rater import cohens_kappa

from burden.core.model_judge.calibration import Calibration, calibrate, measure, standing
from burden.core.model_judge.model import Answer, JudgeId, Label, LabelledItem, Labeller, Labels, Material

AUTHORS = Labeller("person", "the authors of LLMBar")
ANSWERS: dict[str | None, Answer] = {"1": "met", "2": "not met", None: "cannot tell"}
ORDERS = ("False", "True")
"""Whether the judge saw the two outputs swapped."""


def calibration_of(rows: list[dict[str, Any]], name: str, order: str) -> Calibration:
    """A pair is one run, and a preference one sentence. Rows are numbered, since LLMBar counts repeats."""
    items = [
        LabelledItem(
            Material(f"{at}. {row['input']}", f"Output 1: {row['output_1']}\n\nOutput 2: {row['output_2']}"),
            [Label("Output 1 follows the instruction better.", ANSWERS[str(row["label"])])],
        )
        for at, row in enumerate(rows)
    ]
    answers = [ANSWERS[winner(row, order)] for row in rows]
    return calibrate(Labels(1, AUTHORS, items), JudgeId(name, "recorded"), answers)


def winner(row: dict[str, Any], order: str) -> str | None:
    return row["results"][-1][f"swap = {order}"]["winner"]


def reference_kappa(rows: list[dict[str, Any]], order: str) -> float:
    """LLMBar's own kappa reads the verdict 2 as 0, so it is no reference."""
    pairs = Counter((str(row["label"]), winner(row, order)) for row in rows)
    return cohens_kappa([[pairs[label, vote] for vote in ANSWERS] for label in ANSWERS], return_results=False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llmbar", type=Path, help="a clone of princeton-nlp/LLMBar")
    files = sorted(parser.parse_args().llmbar.glob("Dataset/**/evaluators/*/*/result.json"))
    agreeing, statuses, verdicts = Counter[str](), Counter[tuple[str, str]](), 0
    for file in files:
        rows = json.loads(file.read_bytes())
        recorded = json.loads(file.with_name("statistics.json").read_bytes())
        model, rates = file.parts[-3], []
        for order in ORDERS:
            calibration = calibration_of(rows, model, order)
            measures = measure(calibration)
            verdicts += measures.sentences
            rates.append(100 * measures.agreed / measures.sentences)
            found, expected = f"{measures.agreed} / {measures.sentences} =", recorded[f"correct_{order}"]
            agreeing["accuracies"] += expected.startswith(found)
            if not expected.startswith(found):
                print(f"{file}, swap = {order}: {found} {rates[-1]}%, and LLMBar has {expected}")
            agreeing["kappas"] += math.isclose(measures.kappa, reference_kappa(rows, order), abs_tol=1e-9)
            statuses[model, standing(calibration, calibration.judge).status] += 1
        agreeing["averages"] += math.isclose(sum(rates) / 2, float(recorded["correct_average"].rstrip("%")))
    judges, subsets = {file.parts[-3:-1] for file in files}, {file.parents[3] for file in files}
    print(f"{len(files)} result files: {len(judges)} judges, {len(subsets)} subsets, {verdicts:,} verdicts")
    wanted = {"accuracies": 2 * len(files), "averages": len(files), "kappas": 2 * len(files)}
    for name, total in wanted.items():
        print(f"{agreeing[name]} of {total} {name} agree")
    print("\nAt the default floor, by subset, prompt and order:")
    for (model, status), number in sorted(statuses.items()):
        print(f"{number:4} {model} {status}")
    return 0 if files and agreeing == Counter(wanted) else 1


if __name__ == "__main__":
    sys.exit(main())
