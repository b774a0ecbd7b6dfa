"""Each way in which a sentence was once misread, and each kind of request, on realistic names."""

from pathlib import Path

import pytest
import yaml

from benchmarks.sentences import Table
from cfaas.errors import InvalidInput
from cfaas.language import events_of, restate, route, understand
from cfaas.language.tokens import has_han
from cfaas.schemas.explanations import Explanation
from cfaas.schemas.question import Question
from tests.services.language.conftest import Anchor


def loaded(name):
    return yaml.safe_load(Path(__file__).with_name(name).read_text("utf-8"))


TABLES = {name: Table.of(table) for name, table in loaded("tables.yaml").items()}
MEANINGS = loaded("meanings.yaml")


def cases(section):
    return [
        pytest.param(TABLES[table], query, meant, id=f"{topic}: {query}")
        for topic, tables in MEANINGS[section].items()
        for table, queries in tables.items()
        for query, meant in queries.items()
    ]


def canonical(table, meant):
    fields = {"intervention" if name == "do" else name: its for name, its in meant.items()}
    return table.canonical(fields.pop("kind", "counterfactual"), fields), "versus" in fields


def read(table, query, anchors=(), **given):
    asked = Question(business_context="c", query=query, **given)
    return route(asked, table.catalog, events_of(anchors))[0]


def refusal_of(table, query):
    with pytest.raises(InvalidInput) as refusal:
        read(table, query)
    assert refusal.value.code == "unclear_query"
    return refusal.value.extra


@pytest.mark.parametrize(("table", "query", "meant"), cases("understood"))
def test_a_sentence_gives_its_request(table, query, meant):
    said = read(table, query)
    assert canonical(table, said.fields | {"kind": said.kind}) == canonical(table, meant)
    assert restate(said.kind, said.fields, table.catalog, "en").endswith("?")


@pytest.mark.parametrize(("table", "query", "meant"), cases("asked back"))
def test_what_is_open_is_asked_with_its_readings_ranked(table, query, meant):
    offered = refusal_of(table, query)["suggestions"]
    assert [canonical(table, one["request"] | {"kind": one["kind"]}) for one in offered] == [
        canonical(table, one) for one in meant
    ]
    assert all("query" not in one["request"] for one in offered)
    assert all(has_han(one["text"]) == has_han(query) for one in offered)


@pytest.mark.parametrize(
    ("query", "goal"),
    [("Who should get the call?", "max"), ("Who should get the call to minimise renewals?", "min")],
)
def test_a_policy_takes_its_goal_from_the_words_or_the_outcome(query, goal):
    assert read(TABLES["gyms"], query).fields["goal"] == goal


def test_a_suggestion_says_which_words_it_leaves_out():
    (offered,) = refusal_of(TABLES["gyms"], "cut the fee 10% for wealthy members")["suggestions"]
    assert offered["text"].startswith("Leaving out 'wealthy'")


def test_only_suggestions_that_would_be_answered_are_offered():
    asked = Question(business_context="c", query="spend $20k on podcast next quarter")

    def is_for_each_row(_, fields):
        return "set" in fields["intervention"]["podcast"][0]

    with pytest.raises(InvalidInput) as refusal:
        route(asked, TABLES["media"].catalog, check=is_for_each_row)
    (offered,) = refusal.value.extra["suggestions"]
    assert offered["request"]["intervention"] == {"podcast": [{"set": 20_000}]}


def test_an_explicit_field_settles_what_the_words_leave_open():
    given = {"intervention": {"podcast": [{"set_total": 20_000}]}}
    said = read(TABLES["media"], "spend $20k on podcast next quarter", **given)
    assert said.fields["intervention"] == given["intervention"]


def test_another_kind_of_question_is_not_answered_as_a_what_if():
    catalog, asked = (
        TABLES["cafes"].catalog,
        {"business_context": "c", "query": "昨天销量为什么下降"},
    )
    with pytest.raises(InvalidInput) as refusal:
        understand(Question(**asked), catalog)

    assert [one["kind"] for one in refusal.value.extra["suggestions"]] == ["explanation"]
    assert understand(Explanation(**asked), catalog)[0].window.start == "2024-09-17"


def test_a_variable_beats_an_anchors_generated_name():
    anchors = [Anchor("anc_1", "Rainfall(mm) spike 2024-06-02", "rain")]
    said = read(TABLES["cafes"], "profit with no rainfall", anchors).fields
    assert said["intervention"] == {"Rainfall(mm)": [{"set": 0}]}
    assert "without" not in said


def test_an_alias_that_levers_share_names_them_all():
    table = loaded("tables.yaml")["media"]
    for name in ("tv_spend", "podcast"):
        table["spec"]["variables"][name]["aliases"] = ["brand media"]
    said = read(Table.of(table), "cut brand media by 10%").fields
    assert said["intervention"] == {name: [{"scale": 0.9}] for name in ("tv_spend", "podcast")}


@pytest.mark.parametrize(
    ("query", "parts"),
    [
        ("spend a total of $1M on TV in Q1 2024", ["1,000,000 USD in total", "to 2024-03-31"]),
        ("spend $9k a week on TV for the next 4 weeks", ["9,000 USD in each row", "next 4w"]),
        ("signups by month if the discount is 5%, when TV is 0", ["where tv_spend is 0", "1mo"]),
    ],
)
def test_what_is_said_back_has_the_rows_the_period_and_total_or_each(query, parts):
    said = read(TABLES["media"], query)
    text = restate(said.kind, said.fields, TABLES["media"].catalog, "en")
    assert [part for part in parts if part not in text] == []
