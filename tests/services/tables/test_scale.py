"""Uploads in another unit are held, and ordinary ones are not."""

import numpy as np
import polars as pl
import pytest

from cfaas.errors import Conflict
from cfaas.schemas.spec import Spec
from cfaas.tables import check_scale

SPEC = Spec.model_validate({"time": "t", "entity": "e", "variables": {"*": {"role": "outcome"}}})
STEP, ENTITY = np.divmod(np.arange(600), 3)
# Entities a thousand times apart, with seasons, growth and noise.
SALES = 30.0**ENTITY * (2 + np.sin(STEP / 5)) * 1.005**STEP
SALES *= np.random.default_rng(0).lognormal(0, 0.3, 600)


def check(factor, stored=180, **options):
    whole = pl.DataFrame({"t": STEP, "e": ENTITY, "*": SALES})
    table = pl.DataFrame({"t": STEP, "e": ENTITY, "*": SALES * factor})
    check_scale(whole.filter(stored > STEP), table, SPEC, **options)


@pytest.mark.parametrize(
    ("factor", "words"),
    [
        (np.where(STEP >= 180, 100, 1), "times larger"),
        (np.where(STEP >= 180, 0.001, 1), "times smaller"),
        (np.where((STEP >= 180) & (ENTITY == 0), 100, 1), "times larger"),
        (100, "times larger"),
    ],
    ids=["cents", "thousands", "one small entity", "the whole table"],
)
def test_rows_in_another_unit_are_held(factor, words):
    with pytest.raises(Conflict, match=words) as caught:
        check(factor)
    assert (caught.value.code, caught.value.extra) == ("drift", {"columns": ["*"]})
    check(factor, exempt=["*"])


def test_one_step_is_judged_too():
    with pytest.raises(Conflict):
        check(np.where(STEP == 199, 0.001, 1), stored=199)
    for stored in 30, 100, 199:
        check(np.where(stored <= STEP, 2, 1), stored=stored)
