import json

import pytest

from cfaas.language import events_of
from cfaas.language.rewording import checked, prompt
from cfaas.schemas.question import Question
from tests.services.language.test_meanings import TABLES

CATALOG = TABLES["gyms"].catalog
ASKED = Question(business_context="c", query="Whack 10% off the dues in Leeds")
RENAMED = [{"name": "MembershipFee", "words": "dues"}]


def check(sentence, names=RENAMED):
    return checked(
        json.dumps({"sentence": sentence, "names": names}), ASKED, CATALOG, events_of(())
    )


def test_a_rewording_whose_names_and_numbers_trace_to_the_sentence_is_read():
    fields = check("Cut MembershipFee by 10% in Leeds").fields
    assert fields["intervention"] == {"MembershipFee": [{"scale": 0.9}]}
    assert fields["where"] == {"Club": "Leeds"}


@pytest.mark.parametrize(
    ("sentence", "names"),
    [
        ("Cut MembershipFee by 15% in Leeds", RENAMED),
        ("Cut MembershipFee by 10 in Leeds", RENAMED),
        ("Cut MembershipFee by 10%", RENAMED),
        ("Cut MembershipFee by 10% in Leeds and Soho", RENAMED),
        ("Cut MembershipFee and age by 10% in Leeds", RENAMED),
        ("Cut MembershipFee by 10% in Leeds", []),
        ("Cut MembershipFee by 10% in Leeds", [{"name": "MembershipFee", "words": "subs"}]),
        ("Cut MembershipFee by 10% in Leeds", [{"name": "MembershipFee", "words": "Leeds"}]),
        ("Whack MembershipFee by 10% in Leeds", RENAMED),
        ("Cut MembershipFee by 10% in Leeds", "dues"),
    ],
)
def test_one_that_adds_drops_or_alters_anything_is_not(sentence, names):
    assert check(sentence, names) is None


def test_the_model_is_sent_names_and_no_value_of_any_row():
    sent = json.dumps(prompt("hello", CATALOG))
    assert all(name in sent for name in CATALOG.spec.variables)
    assert [word for word in ("Camden", "Flex", "89") if word in sent] == []
