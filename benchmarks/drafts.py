"""Accepts each public table's draft unedited, and asks: `python -m benchmarks.drafts FOLDER`.

`benchmarks/public_tables.py` writes the folder. Each table is drafted with no hint, and then as a
person would correct it: with its outcome as the hint, and its lever given that role. An answer is
contradicted if it is confident, and its interval does not meet that of the independent estimate.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from benchmarks.asking import ask
from cfaas import engine
from cfaas.errors import InvalidInput
from cfaas.schemas.draft import DraftHints
from cfaas.schemas.parsing import validate
from cfaas.schemas.spec import Spec
from cfaas.tables import draft_spec, read_table


def corrected(data, question):
    spec = draft_spec(data, hints=DraftHints(outcome=question["outcome"])).spec.model_dump()
    (lever,) = question["intervention"]
    spec["variables"][lever] |= {"role": "lever", "guessed": False}
    return validate(Spec, spec)


def judged(data, case, spec):
    try:
        if case["question"]["outcome"] not in spec.named("outcome"):
            return "another outcome", ", ".join(spec.named("outcome"))
        found = ask(engine.fit_model(spec, read_table(data, spec).table), **case["question"])
    except InvalidInput as refusal:
        return "refused", refusal.detail
    (low, high), (_, least, most) = found.interval or (0, 0), case["estimate"]
    figures = f"{found.delta:.3g} [{low:.3g}, {high:.3g}]"
    if found.verdict == "cannot_tell":
        return "cannot tell", figures
    return "agrees" if low <= most and least <= high else "contradicted", figures


if __name__ == "__main__":
    folder, plain, hinted = Path(sys.argv[1]), Counter(), Counter()
    for name, case in json.loads((folder / "questions.json").read_text()).items():
        data = (folder / f"{name}.csv").read_bytes()
        first = judged(data, case, draft_spec(data).spec)
        last = judged(data, case, corrected(data, case["question"]))
        plain[first[0]] += 1
        hinted[last[0]] += 1
        independent = "{:.3g} [{:.3g}, {:.3g}]".format(*case["estimate"])
        print(
            name, independent, *dict.fromkeys(map(": ".join, (first, last))), sep=" | ", flush=True
        )
    print(f"Unedited: {dict(plain)}\nWith the outcome and the lever: {dict(hinted)}")
