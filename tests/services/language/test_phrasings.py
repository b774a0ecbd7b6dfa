from pathlib import Path

import pytest
import yaml

from benchmarks.language import grade
from cfaas.errors import InvalidInput
from cfaas.language import understand
from cfaas.schemas.question import Question

PHRASINGS = yaml.safe_load(Path(__file__).with_name("phrasings.yaml").read_text("utf-8"))


@pytest.mark.parametrize(
    ("context", "query"), [(name, query) for name, said in PHRASINGS.items() for query in said]
)
def test_a_phrasing_gives_its_question(known, context, query):
    meant = {"intervention" if k == "do" else k: v for k, v in PHRASINGS[context][query].items()}
    result, said = grade(known[context], query, meant)
    assert result == "understood", said


@pytest.mark.parametrize(
    ("context", "query", "part", "candidate"),
    [
        ("retail", "cut prise by 10%", "prise", "price"),
        ("retail", "cut price 10% in S09", "S09", "s06"),
        ("retail", "what if only premium stores cut price by 10%", "premium", None),
        ("retail", "what if half the stores cut price by 10%", "half the stores", None),
        ("retail", "raise price 10% for larger stores", "larger", None),
        ("retail", "利润下降的门店降价10%", "下降", None),
        ("retail", "raise price 10% in stores S01 to S03", "S01 to", None),
        ("retail", "raise price by 10% or 20%", "or", None),
        ("retail", "价格调整10%", "价格调整10%", "price down"),
        ("retail", "价格调高一点", "价格调高", "price up 10%"),
        ("retail", "价格降低一倍", "一倍", None),
        ("retail", "全场八折", "八折", "discount"),
        ("retail", "what if we hadn't raised the price by 10%", "not raised", None),
        ("retail", "if we cut price 10%, would units rise by 5%?", "units rise by 5%", None),
        ("retail", "what if price were above 5", "price were above 5", None),
        ("retail", "price +5% in July", "July", "2023-07-01 to 2023-07-31"),
        ("retail", "price +5% on 03/04/2024", "03/04/2024", "2024-04-03"),
        ("retail", "price +5% on 2024-02-30", "2024-02-30", None),
        ("retail", "price +5% in 2022 and 2024", "2024", None),
        ("retail", "what will profit be if price goes up 5%", "will", "the next 7 days"),
        ("retail", "raise price 1% every week", "every week", None),
        ("retail", "units for S01 vs S02", "vs", None),
        ("retail", "上上个月降价10%", "上上", None),
        ("retail", "前三个月降价10%", "前", None),
        ("retail", "寒潮期间降价10%", "寒潮", None),
        ("retail", "除了北区，南区也降价10%", "南区", None),
        ("solar", "what if the temperature was 86F", "86F", None),
        ("solar", "inverter efficiency at 98", "98", "98%"),
        ("solar", "tilt 30 in summer", "summer", None),
        ("marketing", "double tv and cut spend by 10%", "10%", "search"),
        ("marketing", "电视广告增加1000，搜索广告500", "搜索广告500", "by"),
        ("trial", "spend next month", "next month", None),
        ("yearly", "without the typhoon", "typhoon", "typhoon Mitag"),
        ("plants", "预算增加5万", "5万", "万元"),
        ("plants", "fee up 10% for line 7", "line", None),
        ("retail", "hello", "hello", None),
    ],
)
def test_a_refusal_names_the_part_and_the_candidates(known, context, query, part, candidate):
    with pytest.raises(InvalidInput) as refusal:
        known[context].read(query)

    assert refusal.value.code == "unclear_query"
    assert part in refusal.value.extra["part"]
    assert refusal.value.extra["part"] in refusal.value.detail
    assert candidate is None or candidate in refusal.value.extra["candidates"]


def test_candidates_never_list_private_subjects(known):
    with pytest.raises(InvalidInput) as refusal:
        known["trial"].read("treat caro")
    assert "carol" not in refusal.value.detail


def ask(context, **fields):
    return understand(Question(business_context="c", **fields), context.catalog)


def test_the_example_request_keeps_its_own_intervention(known):
    given = {"intervention": {"cleaning_status": "after_wash"}, "output_format": "delta"}
    meant = Question(business_context="c", outcome="ac_power", horizon="24h", **given)
    assert ask(known["solar"], query="预测未来24小时发电量", **given) == (meant, "zh")


@pytest.mark.parametrize(
    ("query", "given", "filled"),
    [
        ("profit if price is 5", {"outcome": "units"}, {"intervention": {"price": 5}}),
        ("profit if price is 5", {"intervention": {"price": 6}}, {"outcome": "profit"}),
        ("profit if we changed the price", {"intervention": {"price": 6}}, {"outcome": "profit"}),
        ("profit next week", {"window": {"start": "2024-01-01"}}, {"outcome": "profit"}),
        ("forecast profit", {"horizon": 4, "method": "exact"}, {"outcome": "profit"}),
    ],
)
def test_an_explicit_field_wins(known, query, given, filled):
    question, _ = ask(known["retail"], query=query, **given)
    assert question == Question(business_context="c", **given, **filled)


def test_a_question_without_a_query_is_returned_as_it_is(known):
    question = Question(business_context="c", outcome="profit")
    assert understand(question, known["retail"].catalog)[0] is question


@pytest.mark.parametrize(
    ("query", "language"),
    [
        ("double tv in 北京", "en"),
        ("Beijing的tv翻倍", "zh"),
        ("电视广告+10%", "zh"),
        ("tv +10%", "en"),
    ],
)
def test_the_language_is_that_of_the_sentence_and_not_of_its_names(known, query, language):
    assert ask(known["marketing"], query=query)[1] == language
