"""Scores the query parser on the model-labelled questions, and times it.

python -m benchmarks.language
"""

import json
import math
import statistics
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cfaas.errors import InvalidInput
from cfaas.language import events_of, understand
from cfaas.schemas.catalog import Catalog, Column
from cfaas.schemas.question import Question

LABELLED = Path(__file__).parents[1] / "tests/services/language/labelled"
Grade = Literal["understood", "refused", "misread", "rightly refused"]


@dataclass(frozen=True)
class Anchor:
    id: str
    name: str
    type: str | None = None


@dataclass(frozen=True, repr=False)
class Context:
    catalog: Catalog
    anchors: list[Anchor]

    def read(self, query: str) -> Question:
        question = Question(business_context="c", query=query)
        return understand(question, self.catalog, events_of(self.anchors))[0]


def contexts() -> dict[str, Context]:
    return {
        name: Context(
            Catalog.model_validate(context["catalog"]),
            [Anchor(f"anc_{i}", anchor) for i, anchor in enumerate(context["anchors"])],
        )
        for name, context in json.loads((LABELLED / "contexts.json").read_text("utf-8")).items()
    }


def questions() -> list[dict[str, Any]]:
    lines = (LABELLED / "questions.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


def _same(one: Any, other: Any, field: str = "") -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        is_where = field == "where"
        return one.keys() == other.keys() and all(
            _same(one[key], other[key], "ne" if is_where else key) for key in one
        )
    if isinstance(one, list) and isinstance(other, list):
        if field in ("ne", "without"):
            one, other = sorted(one, key=str), sorted(other, key=str)
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, int | float) and isinstance(other, int | float):
        return math.isclose(one, other, rel_tol=1e-4, abs_tol=1e-9)
    return bool(one == other)


def agree(question: Question, expected: dict[str, Any]) -> bool:
    label = Question.model_validate({"business_context": question.business_context, **expected})
    return _same(question.model_dump(exclude_none=True), label.model_dump(exclude_none=True))


def grade(context: Context, query: str, expected: dict[str, Any] | None) -> tuple[Grade, str]:
    """The grade, and what the parser said. A label of None means that it must refuse."""
    try:
        question = context.read(query)
    except InvalidInput as refusal:
        return "rightly refused" if expected is None else "refused", refusal.detail
    is_right = expected is not None and agree(question, expected)
    return "understood" if is_right else "misread", question.model_dump_json(exclude_defaults=True)


def _milliseconds(context: Context, queries: list[str]) -> list[float]:
    times = []
    for query in queries:
        began = time.process_time()
        grade(context, query, None)
        times.append(1000 * (time.process_time() - began))
    return times


def main() -> None:
    known, grades = contexts(), Counter[str]()
    for row in questions():
        result, said = grade(known[row["context"]], row["query"], row["expected"])
        grades[result] += 1
        if result in ("refused", "misread"):
            print(f"{result}: {row['query']}\n  said {said}\n  label {row['expected']}")
    print(dict(grades))

    retail = known["retail"]
    queries = [row["query"] for row in questions() if row["context"] == "retail"] * 5
    stores = Column(kind="category", levels=[f"S{i:02}" for i in range(1, 10_001)])
    columns = retail.catalog.columns | {"store": stores}
    large = Context(retail.catalog.model_copy(update={"columns": columns}), retail.anchors)
    print(f"10,000 stores, first query: {_milliseconds(large, queries[:1])[0]:.0f} ms")
    for name, context in [("6 stores", retail), ("10,000 stores", large)]:
        cuts = statistics.quantiles(_milliseconds(context, queries), n=100)
        print(f"{name}: median {cuts[49]:.2f} ms, p99 {cuts[98]:.2f} ms")


if __name__ == "__main__":
    main()
