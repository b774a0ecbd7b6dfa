import pytest

from benchmarks.language import Anchor, Context, contexts
from cfaas.schemas.catalog import Catalog


def number(low, high):
    return {"kind": "number", "low": low, "high": high}


def category(*levels):
    return {"kind": "category", "levels": levels}


BINARY = {"kind": "binary", "levels": [0, 1]}

TRIAL = {
    "spec": {
        "variables": {
            "age": {"role": "condition", "unit": "years"},
            "mens": {"role": "condition"},
            "newbie": {"role": "condition"},
            "zone": {"role": "condition"},
            "email": {"role": "lever"},
            "treat": {"role": "lever"},
            "customer": {"role": "label"},
            "visit": {"role": "outcome"},
            "spend": {"role": "outcome", "unit": "USD", "parents": ["visit", "email", "treat"]},
        },
        "privacy": {"subject": "customer"},
    },
    "columns": {
        "age": number(18, 80),
        "mens": BINARY,
        "newbie": BINARY,
        "zone": category("Rural", "Urban"),
        "email": category("mens", "none", "womens"),
        "treat": BINARY,
        "customer": category("carol", "dave"),
        "visit": BINARY,
        "spend": number(0, 500),
    },
    "timeline": None,
}
YEARLY = {
    "spec": {
        "time": "year",
        "entity": "state",
        "variables": {
            "price": {"role": "lever", "unit": "real cents/pack"},
            "sales": {"role": "outcome"},
        },
    },
    "columns": {
        "state": category("CA", "IN", "OR", "West Virginia"),
        "price": number(50, 200),
        "sales": number(50, 300),
    },
    "timeline": {"first": 1963, "last": 1992, "step": 1, "max_horizon": 10},
}
PLANTS = {
    "spec": {
        "time": "week",
        "entity": ["site", "line"],
        "variables": {
            "预算": {"role": "lever", "unit": "万元"},
            "unit cost": {"role": "condition"},
            "fee": {"role": "lever"},
            "discount_pct": {"role": "lever"},
            "是否促销": {"role": "lever"},
            "良率": {"role": "outcome"},
        },
    },
    "columns": {
        "site": category("A", "B"),
        "line": category(1, 2, 3),
        "预算": number(5, 80),
        "unit cost": number(2, 9),
        "fee": number(2, 12),
        "discount_pct": number(0, 40),
        "是否促销": {"kind": "binary", "levels": ["否", "是"]},
        "良率": number(0.7, 1),
    },
    "timeline": {"first": 1, "last": 104, "step": 1, "max_horizon": 26},
}
EVENTS = [
    Anchor("anc_1", "typhoon Lekima", "storm"),
    Anchor("anc_2", "typhoon Mitag", "storm"),
    Anchor("anc_3", "1989 drop", "tax"),
    Anchor("anc_4", "寒潮停产", "outage"),
]


@pytest.fixture(scope="session")
def known():
    """The labelled set's contexts, and three with other kinds of time, names and levels."""
    others = {"trial": TRIAL, "yearly": YEARLY, "plants": PLANTS}
    return contexts() | {
        name: Context(Catalog.model_validate({"rows": 100, **catalog}), EVENTS)
        for name, catalog in others.items()
    }
