"""The lever questions with known answers, put to cfaas, DoWhy-GCM and EconML in one run.

python -m benchmarks.accuracy [FOLDER OF CASES]
"""

import json
import sys
import warnings
from collections import Counter
from pathlib import Path

import pandas as pd

from benchmarks.asking import CASES, ask, read_case
from benchmarks.peers import DoWhy, EconMl, Setting
from benchmarks.timing import timed
from cfaas import engine


def main(cases: Path = CASES) -> None:
    warnings.simplefilter("ignore")
    right, covered, fitting, asked = Counter[str](), Counter[str](), Counter[str](), 0
    print("| Question | Truth | cfaas | DoWhy-GCM | EconML |\n|---|--:|--:|--:|--:|")
    for folder in sorted(path.parent for path in cases.glob("*/case.json")):
        case = json.loads((folder / "case.json").read_text())
        if "anchors" in case:
            continue
        spec, table = read_case(folder)
        setting = Setting(spec, pd.read_csv(folder / "data.csv"))
        ours, fitting[f"{folder.name}: cfaas"] = timed(engine.fit_model, spec, table)
        dowhy, fitting[f"{folder.name}: DoWhy-GCM"] = timed(DoWhy, setting)
        for item in case["questions"]:
            question, asked = item["question"], asked + 1
            (lever,) = question["intervention"]
            econml, seconds = timed(EconMl, setting, question["outcome"], lever)
            fitting[f"{folder.name}: EconML, one lever"] = seconds
            found, cells = ask(ours, **question), []
            answers = {
                "cfaas": (found.delta, found.interval),
                "DoWhy-GCM": (dowhy.delta(question), None),
                "EconML": econml.delta(question),
            }
            for name, (delta, interval) in answers.items():
                good = item["accept"][0] <= delta <= item["accept"][1]
                right[name] += good
                covered[name] += bool(interval and interval[0] <= item["truth"] <= interval[1])
                cells.append(f"{delta:.4g}{' ✓' * good}")
            print(f"| {folder.name}/{item['id']} | {item['truth']:.4g} | {' | '.join(cells)} |")
    print(f"Right, of {asked}: {dict(right)}\nIntervals that hold the truth: {dict(covered)}")
    for name, seconds in fitting.items():
        print(f"Fit, {name}: {seconds:.1f} s")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
