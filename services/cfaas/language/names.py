"""What a column's name says: the words that people call it by, its unit, and what kind it is."""

import re
from collections.abc import Iterator
from typing import Self

from cfaas.language.lexicon import WORDS
from cfaas.language.tokens import key
from cfaas.schemas.spec import Spec

_BRACKETED = re.compile(r"(.+?) ?[(\[]([^()\[\]]+)[)\]]")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_AFFIXES = re.compile(
    r"^(is |has |had |got |是否|num |n |no of |number of |avg |average |mean |total |daily |weekly "
    r"|monthly )| (pct|percent|rate|depth|level|amount|flag|count|index|score|sent|on|active|given"
    r"|offered|used|spend|budget|type|status|name|id|done|incl|included|enabled|yn)$|(?<=..)(投放|费用|花费|预算|金额|支出|投入|数量|人数|量|数|费|率)$"
)
"""What a column's name has and speech leaves out."""
_SETTING = re.compile(
    r"price|pricing|fee|rate|fare|cost|wage|salary|pay|charge|discount|bid|rent|premium|limit"
    r"|threshold|coupon|voucher|bonus|credit|tariff|toll|deposit|\bper\b|价|单|率|薪|折|券|[运月年学会送]费|面额|门槛|补贴"
)
_SPENDING = re.compile(r"spend|budget|\bads?\b|advert|marketing|media|投放|广告|预算|推广|营销")
_UNWANTED = re.compile(
    r"churn|cancel|cost|wait|delay|late|defect|scrap|waste|complain|default|attrition|quit|left"
    r"|no ?show|readmi|fail|error|loss|downtime|emission|fraud|refund|return|abandon|stockout|death"
    r"|dropout|consum|流失|退|成本|等待|延|不良|废|投诉|违约|逾期|离职|故障|耗|排放|缺"
)
_WANTED = re.compile(
    r"profit|revenue|sales|unit|margin|order|purchas|conver|sign|yield|output|power|book|renew"
    r"|retain|retention|visit|rental|click|lead|income|gmv|利|收|销|单|转化|产|注册|购|续|发电|良率"
)


class Levers(str):
    """A group of levers that has one name. It stands as its first member where one is needed."""

    members: tuple[str, ...]

    @classmethod
    def of(cls, members: list[str]) -> Self:
        group = cls(members[0])
        group.members = tuple(members)
        return group


def members_of(name: str) -> tuple[str, ...]:
    return name.members if isinstance(name, Levers) else (name,)


def split_unit(name: str) -> tuple[str, str]:
    """The words and the unit of `Rainfall(mm)`, `rain_mm` or `MonthlyCharges`."""
    word = re.sub(r" [-–:/] ", " ", key(_HUMP.sub(" ", name)))
    if word.endswith("%"):
        return word.rstrip(" %"), "%"
    if found := _BRACKETED.fullmatch(word):
        return found[1], found[2]
    stem, _, last = word.rpartition(" ")
    if stem and last in ("pct", "percent"):
        return stem, ""
    is_unit = stem and WORDS.entries.get(last, [("",)])[0][0] in ("UNIT", "SPAN")
    return (stem, last) if is_unit else (word, "")


def short_names(name: str) -> Iterator[str]:
    """Fullest first."""
    yield key(_HUMP.sub(" ", name))
    yield (stem := split_unit(name)[0])
    yield _AFFIXES.sub("", stem, count=1)
    yield _AFFIXES.sub("", stem)


def _called(spec: Spec, name: str) -> str:
    return " ".join(key(_HUMP.sub(" ", word)) for word in [name, *spec.variables[name].aliases])


def is_spending(spec: Spec, name: str, is_money: bool) -> bool:
    """Whether a lever is money spent, by its name and unit. A price is money and is not spent."""
    called = _called(spec, name)
    if spec.variables[name].aggregate == "mean":
        return False
    is_declared = spec.variables[name].aggregate == "sum"
    return bool(
        _SPENDING.search(called) or (is_money and (is_declared or not is_setting(spec, name)))
    )


def is_setting(spec: Spec, name: str) -> bool:
    """Whether its name is that of a price or a rate, which has no total."""
    called = _called(spec, name)
    return bool(_SETTING.search(called)) and not _SPENDING.search(called)


def is_charged(spec: Spec, name: str) -> bool:
    """Whether it is what customers pay."""
    return bool(
        re.search(r"price|fee|fare|charge|tariff|premium|nightly|adr|[价费]", _called(spec, name))
    ) and is_setting(spec, name)


def goals_of(spec: Spec, outcome: str) -> list[str]:
    """Which way is better, as far as its name tells."""
    called = _called(spec, outcome)
    unwanted, wanted = _UNWANTED.search(called), _WANTED.search(called)
    if bool(unwanted) == bool(wanted):
        return ["min", "max"] if unwanted else ["max", "min"]
    return ["min" if unwanted else "max"]
