"""The country whose holidays a table's outcome shows, if any."""

import polars as pl

from cfaas.schemas.spec import Spec

COUNTRIES = ("US", "CN", "GB", "DE", "FR", "JP", "KR", "BR", "CA", "AU", "MX", "ES", "IT")
FEWEST_DAYS = 300
UNUSUAL = 2.5
"""A day this many typical departures from its neighbours is as likely a holiday as not."""
LEAST_EVIDENCE = 10.0
"""The sum over a country's holidays of how far past that they are, each counted up to double."""


def guess_country(spec: Spec, table: pl.DataFrame) -> str | None:
    """Each day is compared with the same weekday of the two weeks on either side."""
    outcomes = [name for name in spec.learned_outcomes() if table[name].dtype.is_numeric()]
    if not (spec.time_column and outcomes and table[spec.time_column].dtype.is_temporal()):
        return None
    days = pl.DataFrame({"day": table[spec.time_column].cast(pl.Date), "y": table[outcomes[0]]})
    days = days.group_by("day").agg(pl.col("y").mean()).drop_nulls().sort("day").tail(3660)
    if len(days) < FEWEST_DAYS or days["day"].diff().dt.total_days().median() != 1:
        return None
    near = pl.concat_list(pl.col("y").shift(7 * weeks) for weeks in (-2, -1, 1, 2)).list.median()
    days = days.upsample("day", every="1d").with_columns(gap=(pl.col("y") - near).abs())
    # The typical departure is a local one, since noise follows the season too.
    typical = pl.col("gap").rolling_median(91, min_samples=20, center=True) * 1.4826
    surprise = (pl.col("gap") / typical).fill_nan(None).clip(0, 2 * UNUSUAL) - UNUSUAL
    days = days.select("day", surprise).filter(pl.col("day").dt.weekday() <= 5).drop_nulls()
    if days.filter(pl.col("gap") > 0)["gap"].sum() < LEAST_EVIDENCE:
        return None
    from holidays import country_holidays  # It is slow to import.

    years = days["day"].dt.year().unique().to_list()
    evidence = {
        code: days.filter(pl.col("day").is_in(list(country_holidays(code, years=years))))[
            "gap"
        ].sum()
        for code in COUNTRIES
    }
    best = max(COUNTRIES, key=lambda code: evidence[code])
    return best if evidence[best] >= LEAST_EVIDENCE else None
