from datetime import date

import numpy as np
import polars as pl
import pytest

from cfaas.engine.calendar import read_calendar
from cfaas.engine.holidays import holiday_shares
from cfaas.errors import InvalidInput
from cfaas.schemas.parsing import validate
from cfaas.schemas.spec import Spec
from cfaas.tables.drafting.holidays import guess_country

DAYS = pl.date_range(date(2022, 1, 1), date(2023, 12, 31), eager=True)
SPEC = {"time": "day", "variables": {"y": {"role": "outcome"}}}


def test_a_moving_holiday_is_one_column_in_history_and_the_future():
    calendar, _ = read_calendar(DAYS, 200)
    shares = holiday_shares(calendar, ["GB"])
    each = [[calendar.label(time) for time in calendar.times[its > 0]] for its in shares.T]
    assert ["2022-04-15", "2023-04-07", "2024-03-29"] in each  # Good Friday.


def test_an_unknown_country_is_refused():
    with pytest.raises(InvalidInput, match="country's code"):
        validate(Spec, SPEC | {"holidays": ["CN", "Atlantis"]})


def test_a_draft_names_the_country_whose_holidays_show():
    spec, noise = validate(Spec, SPEC), np.random.default_rng(0).normal(100, 2, len(DAYS))
    german = ["2022-04-15", "2022-04-18", "2022-05-26", "2022-06-06", "2022-10-03", "2022-12-26"]
    german += ["2023-04-07", "2023-04-10", "2023-05-01", "2023-05-18", "2023-05-29", "2023-10-03"]
    closed = 50 * DAYS.cast(pl.String).is_in(german).to_numpy()
    assert guess_country(spec, pl.DataFrame({"day": DAYS, "y": noise - closed})) == "DE"
    assert guess_country(spec, pl.DataFrame({"day": DAYS, "y": noise})) is None
