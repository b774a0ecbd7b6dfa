"""Time zones: from stated offsets, and through the hour that a clock change repeats."""

import polars as pl

from cfaas.messages import say
from cfaas.tables.cells import Cells

# One zone for each widely used pattern of clock changes or of offsets that are not whole hours.
_ZONES = [
    *("Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "America/Anchorage", "America/Halifax"),
    *("America/St_Johns", "America/Santiago", "America/Mexico_City", "America/Sao_Paulo"),
    *("Australia/Sydney", "Australia/Adelaide", "Australia/Darwin", "Pacific/Auckland"),
    *("Asia/Kolkata", "Asia/Kathmandu", "Asia/Tehran", "Asia/Jerusalem", "Africa/Cairo"),
]


def from_offsets(cells: Cells, wall: pl.Series, offsets: pl.Series, zone: str | None) -> pl.Series:
    """Instants in `zone`, or else in a zone whose clocks show what the file does."""
    cells.refuse(offsets.is_null(), say("has no offset from UTC, though other times have. Add it."))
    instants = (wall - (offsets * 60_000_000).cast(pl.Duration("us"))).dt.replace_time_zone("UTC")
    if zone is None:
        hours = offsets[0] // 60
        fixed = [f"Etc/GMT{-hours:+d}" if hours else "UTC"] if -12 <= hours <= 14 else []
        fitting = (
            name
            for name in [*fixed, *_ZONES]
            if _shows(instants.head(100), name, wall.head(100)) and _shows(instants, name, wall)
        )
        zone = next(fitting, "UTC")
        cells.notes.append(
            say("Days are counted in {zone}; 'read.timezone' changes that.", zone=zone)
        )
    return instants.dt.convert_time_zone(zone)


def _shows(instants: pl.Series, zone: str, wall: pl.Series) -> bool:
    return (instants.dt.convert_time_zone(zone).dt.replace_time_zone(None) == wall).all()


def localised(cells: Cells, wall: pl.Series, zone: str, entities: list[pl.Series]) -> pl.Series:
    """Wall-clock times as instants. The file's order tells a repeated hour's two passes apart."""
    early = wall.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    cells.refuse(
        early.is_null(),
        say(
            "never happened in {zone}, whose clocks skipped it. Mend it, or check 'read.timezone'.",
            zone=zone,
        ),
    )
    late = wall.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
    twofold = early != late
    if not twofold.any():
        return early
    cells.refuse(
        twofold & cells.streamed,
        say(
            "came twice in {zone}. Add its offset from UTC, or append both hours in one file.",
            zone=zone,
        ),
        code="ambiguous_table",
    )
    # The constant first key makes a table without entities one group.
    keys = {f"key{index}": values for index, values in enumerate([wall.is_null(), *entities])}
    frame = pl.DataFrame({"wall": wall, "twofold": twofold, **keys})
    steps = pl.col("wall").filter(~pl.col("twofold")).diff().dt.total_microseconds()
    frame = frame.with_columns(
        rising=(steps >= 0).all().over(*keys),
        falling=(steps <= 0).all().over(*keys),
        again=~pl.col("wall").is_first_distinct().over(*keys),
        twice=pl.col("wall").is_duplicated().over(*keys) & pl.col("twofold"),
    )
    cells.refuse(
        frame["twice"] & ~frame["rising"] & ~frame["falling"],
        say(
            "came twice in {zone}, and the rows are not in time order. Sort them, or add offsets.",
            zone=zone,
        ),
        code="ambiguous_table",
    )
    cells.notes.append(say("An hour that the clocks repeated was read in the file's order."))
    return late.zip_with(frame["twice"] & (frame["again"] == frame["rising"]), early)
