from collections import Counter

from benchmarks.language import grade, questions
from benchmarks.sentences import graded
from cfaas.language.tokens import has_han


def test_nine_in_ten_labelled_questions_are_understood_and_none_is_misread(known):
    rows = questions()
    grades = {
        row["query"]: grade(known[row["context"]], row["query"], row["expected"]) for row in rows
    }
    counts = Counter(result for result, _ in grades.values())

    assert {query: said for query, (result, said) in grades.items() if result == "misread"} == {}
    assert counts["understood"] >= 0.9 * (counts["understood"] + counts["refused"])
    assert len(rows) >= 200
    assert sum(has_han(row["query"]) for row in rows) >= len(rows) / 2


def test_the_blind_sets_are_read_no_worse_than_when_they_were_last_mended():
    counts = Counter(result for name in ("set1", "set2", "set3") for _, result, _ in graded(name))
    assert counts["understood"] >= 435
    assert counts["rightly refused"] == 42
    assert counts["misread"] <= 14  # Labels that differ from the manual, such as for "last week".


def test_the_scorer_catches_a_dropped_qualifier_and_a_wrong_number(known):
    query, cut = "cut price 10% in the north", {"intervention": {"price": {"scale": 0.9}}}
    north = {"where": {"region": "north"}}

    assert grade(known["retail"], query, cut | north)[0] == "understood"
    assert grade(known["retail"], query, cut)[0] == "misread"
    assert grade(known["retail"], query, {"intervention": {"price": 0.9}} | north)[0] == "misread"
    assert grade(known["retail"], query, None)[0] == "misread"
