"""Columns of names: binaries, categories, labels and entities."""

import polars as pl

from cfaas.messages import say
from cfaas.schemas.levels import NO, YES, level_key
from cfaas.tables.cells import NO_VALUE, Cells, blank, fold
from cfaas.tables.limits import MAX_LEVELS

TRUTH = dict.fromkeys(YES, "yes") | dict.fromkeys(NO, "no")
_LETTERS = {"y", "n", "无", "有"}


def yes_or_no(cells: Cells) -> pl.Series | None:
    """The column as "yes" and "no", if it holds only words for those."""
    if cells.values.dtype == pl.Boolean:
        return cells.values.replace_strict({True: "yes", False: "no"}, return_dtype=pl.String)
    if not cells.is_text or cells.values.head(1000).n_unique() > len(TRUTH):
        return None
    distinct = cells.values.drop_nulls().unique()
    if distinct.len() > len(TRUTH):
        return None
    words = {value: fold(value) for value in distinct if fold(value) not in NO_VALUE}
    said = set(words.values())
    # A lone N is as likely to be the north.
    if not said <= TRUTH.keys() or said <= {"0", "1"} or (len(said) == 1 and said <= _LETTERS):
        return None
    meanings = {value: TRUTH[word] for value, word in words.items()}
    if any(value != meaning for value, meaning in meanings.items()):
        cells.notes.append(say("Read as yes and no: {names}.", names=", ".join(sorted(meanings))))
    return cells.values.replace_strict(meanings, default=None, return_dtype=pl.String)


def read_levels(cells: Cells, known: dict[str, list[str]], *, merge: bool) -> pl.Series:
    """Text, with each level spelled one way. `known` is the variable's `levels`."""
    values = cells.values if cells.is_text else as_text(cells.values)
    spellings = values.drop_nulls().unique()
    clean = spellings.str.normalize("NFC").str.replace_all(r"\s+", " ")
    if (clean != spellings).any():
        values = values.replace(spellings, clean)
    return merged(cells.holding(values), known) if merge else values


def merged(
    cells: Cells, known: dict[str, list[str]], keys: pl.DataFrame | None = None
) -> pl.Series:
    """Each level in its commonest spelling. Two that have rows with the same `keys` stay two."""
    values = cells.values
    if values.n_unique() > 2 * MAX_LEVELS:
        return values
    counts = values.drop_nulls().alias("level").value_counts()
    usual = {level_key(alias): level for level, aliases in known.items() for alias in aliases}
    usual |= {level_key(level): level for level in known}
    changes = {}
    for level in counts.sort("count", "level", descending=[True, False])["level"]:
        if level not in known and usual.setdefault(level_key(level), level) != level:
            changes[level] = usual[level_key(level)]
    if changes and keys is not None:
        rows = keys.with_columns(own=values, merged=values.replace(changes))
        apart = set(rows.filter(pl.n_unique("own").over(*keys.columns, "merged") > 1)["merged"])
        changes = {old: new for old, new in changes.items() if new not in apart}
        cells.notes.extend(
            say(
                "Spellings of '{level}' were kept apart, as they have rows for the same time.",
                level=level,
            )
            for level in sorted(apart)[:10]
        )
    cells.notes.extend(
        say("'{old}' was read as '{new}'.", old=old, new=new)
        for old, new in list(changes.items())[:10]
    )
    return values.replace(changes) if changes else values


def as_codes(values: pl.Series, decimal: str | None) -> pl.Series:
    """Levels as numbers when that loses nothing, as it would of 007, or of 1.1 beside 1.10."""
    if values.dtype == pl.String:
        spellings = values.drop_nulls().unique()
        spellings = spellings.filter(~spellings.str.to_lowercase().is_in(NO_VALUE))
        text = spellings.str.replace(",", ".") if decimal == "," else spellings
        if text.is_empty() or not text.str.contains(r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$").all():
            return values
        numbers = text.cast(pl.Float64)
        if numbers.n_unique() < text.str.replace(r"\.0+$", "").n_unique():
            return values
        values = values.replace_strict(spellings, numbers, default=None)
    if not values.dtype.is_numeric():
        return as_text(values)
    whole = values.cast(pl.Int64, strict=False)
    if whole.eq_missing(values).all():
        return whole
    return values if values.dtype.is_float() else values.cast(pl.String)


def as_text(values: pl.Series) -> pl.Series:
    """Typed cells as a CSV would show them: 12 and not 12.0, a date without its midnight."""
    text = values.cast(pl.String)
    if values.dtype == pl.String:
        return text
    return text.str.replace(r"( 00:00:00)?(\.0+)?$", "")


def without_no_value(values: pl.Series) -> pl.Series:
    """A binary's cells, where NA beside two other values can only mean missing."""
    if values.dtype != pl.String or values.drop_nulls().n_unique() <= 2:
        return values
    return blank(values, values.str.to_lowercase().is_in(NO_VALUE))
