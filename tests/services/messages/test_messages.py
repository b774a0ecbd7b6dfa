import pickle
from string import Formatter

import pytest

from cfaas.messages import SENTENCES, say, translate
from tests.support import catalogue, shop
from tests.support.api import ok, refused

CHINESE = {"Accept-Language": "fr, en;q=0.5, zh-CN;q=0.8"}


def test_every_sentence_is_translated_with_the_same_values():
    def values(text):
        return sorted(part[1:] for part in Formatter().parse(text) if part[1])

    known = catalogue.translations()
    assert known.keys() == catalogue.sentences(), "Run python -m tests.support.catalogue."
    assert [text for text, its in known.items() if not its or values(its) != values(text)] == []


def test_a_message_keeps_its_languages_when_it_is_nested_joined_or_pickled():
    inner = say("There is no column '{name}'. {hint}", name="{x}", hint=say("There are none."))
    message = pickle.loads(pickle.dumps("/a: " + SENTENCES.join([inner, say("Remove it.")])))
    assert message == "/a: There is no column '{x}'. There are none. Remove it."
    assert translate(message, "zh") == "/a: 没有“{x}”这一列。目前一个也没有。请删除它。"


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        (("GET", "/v1/jobs/job_1", None), 404, "没有任务"),
        (("POST", "/v1/counterfactuals", {}), 422, "此字段必填"),
        (("POST", "/v1/counterfactuals", shop.question(outcome="unit")), 422, "是否指“units”"),
        (("PUT", "/v1/contexts/shop", {"variables": {}}), 422, "至少要有一个"),
        (("PUT", "/v1/contexts/shop/data", b"a,b\n1,2"), 422, "表中没有"),
    ],
)
def test_a_refusal_is_in_the_language_that_is_asked_for(tenant, request_, status, words):
    assert words in refused(tenant.call(*request_, headers=CHINESE), status)["detail"]
    assert words not in refused(tenant.call(*request_), status)["detail"]


def test_answers_health_and_drafts_follow_the_header_unless_a_question_has_a_language(tenant):
    def chinese(*request):
        return ok(tenant.call(*request, headers=CHINESE))

    assert "会下降" in chinese("POST", "/v1/counterfactuals", shop.question())["summary"]
    english = chinese("POST", "/v1/counterfactuals", shop.question(language="en"))
    assert "would fall" in english["summary"]
    health = chinese("GET", "/v1/contexts/shop/health", None)
    told = [*health["checks"], *health["memory"]["indicators"].values()]
    assert not any(part["detail"].isascii() for part in told)
    assert chinese("POST", "/v1/specs", shop.table())["draft"]["reasons"]["day"] == "它是时间。"
    assert "无法理解" in refused(tenant.post(shop.question(query="魑魅魍魉")), 422)["detail"]
