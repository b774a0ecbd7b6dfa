"""Numbers as people write them: 1,234.5 and 1.234,5, $5, 12%, (30)."""

import re
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from cfaas.messages import say
from cfaas.schemas.spec import Variable
from cfaas.tables.cells import Cells, blank, fold, narrowed

LARGEST = 1e30
_SAMPLE = 2_000
_CURRENCY = r"(?:us|hk|nt|[acrs])?\$|[€£¥￥₹₩元]|usd|eur|gbp|cny|rmb|jpy|chf|cad|aud|hkd|inr"
_SAME_CURRENCY = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "inr": "₹"} | dict.fromkeys(
    ["cny", "rmb", "jpy", "元", "￥"], "¥"
)
_PARTS = (
    r"^(?<open>\()?(?<sign>[-+])? ?(?<prefix>{currency})? ?(?<inner>[-+(])?"
    r"(?<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?(?:e[-+]?[0-9]+|\.)?)"
    r"(?<close>[-)])? ?(?<suffix>{currency}|%{unit})?(?<end>\))?$"
)
_PERCENT_WORDS = r"%|percent|\bpct\b|\bpp\b|百分"


@dataclass(frozen=True)
class DecimalMarks:
    """What settles a number such as 1,234 when its own column does not."""

    stated: str | None
    assumed: str | None
    samples: list[Cells]

    @cached_property
    def of_file(self) -> str | None:
        """The stated mark, or the one that the file's numbers agree on."""
        if self.stated:
            return self.stated
        proven: set[str] = set()
        for cells in self.samples:
            if cells.is_text:
                proven |= _proofs(_parts(narrowed(_written(cells)), None)["digits"]).keys()
        return proven.pop() if len(proven) == 1 else None


def sample(cells: Cells) -> Cells:
    """Filled cells from all over the column."""
    filled = cells.values.is_not_null()
    return cells.filter(filled & (filled.cum_sum() % (cells.values.count() // _SAMPLE + 1) == 0))


def looks_numeric(cells: Cells) -> bool:
    """Whether most cells are numbers, so that the others are mistakes rather than levels."""
    if not cells.is_text:
        return cells.values.dtype.is_numeric()
    text = narrowed(sample(cells).values)
    text = text.filter(~text.str.contains(r"^\p{Sc}? ?[-—]+ ?\p{Sc}?$"))
    if 2 * _parts(text, None)["digits"].count() >= text.len():
        return not text.is_empty()
    # Measurements with a unit that the spec does not state, unlike "12 months" and "24 months".
    units = text.str.extract(r"^-?[0-9][0-9.,]* ?([^0-9]{1,8})$")
    varied = text.n_unique() > 10 or bool(text.str.contains(r"[0-9][.,][0-9]").any())
    return varied and 2 * units.count() > text.len() and units.drop_nulls().n_unique() <= 2


def read_numbers(cells: Cells, marks: DecimalMarks, variable: Variable) -> pl.Series:
    if not cells.is_text:
        cells.refuse(
            cells.values.is_not_null() & cells.values.dtype.is_temporal(),
            say("is a date, not a number. Check the cell's format."),
        )
        numbers = cells.values.cast(pl.Float64)
    else:
        plain = _plain(cells, marks)
        numbers = _dressed(cells, marks, variable) if plain is None else plain
        if cells.exact is not None:
            exact = blank(cells.exact, cells.values.is_null())
            numbers = numbers.zip_with(exact.is_null(), exact)
    cells.refuse(
        numbers.abs() > LARGEST, say("is too large. Mend it, or list it in 'read.missing'.")
    )
    return numbers


def rough_numbers(cells: Cells) -> pl.Series:
    """Sizes by which to compare rows, with null for whatever is no number."""
    plain = cells.values.cast(pl.Float64, strict=False)
    if plain.count() == cells.values.count():
        return plain
    digits = _parts(narrowed(cells.values), None)["digits"]
    proofs = _proofs(digits)
    mark = max(proofs, key=lambda mark: proofs[mark], default=".")
    bare = digits.str.replace_all(rf"[^0-9{mark}]", "").str.replace(",", ".")
    return bare.cast(pl.Float64, strict=False)


def _written(cells: Cells) -> pl.Series:
    return cells.values if cells.exact is None else blank(cells.values, cells.exact.is_not_null())


def _plain(cells: Cells, marks: DecimalMarks) -> pl.Series | None:
    """The quick way, for bare numbers whose decimal mark is not in doubt."""
    text, mark = _written(cells), "."
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count() and not text.str.contains(".", literal=True).any():
        mark = ","
        numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        return None
    marked = text.head(_SAMPLE)
    if not _proofs(marked):
        marked = text.filter(text.str.contains(mark, literal=True)).head(_SAMPLE)
    if not marked.is_empty() and mark not in (marks.stated or _proofs(marked)):
        return None
    if mark == ",":
        cells.notes.append(say("Decimal commas."))
    if not marked.is_empty():
        cells.proven["decimal"] = mark
    return numbers.fill_nan(None)


def _dressed(cells: Cells, marks: DecimalMarks, variable: Variable) -> pl.Series:
    # Excel's accounting format shows zero as "$ -". A bare dash may be zero or nothing.
    text = narrowed(_written(cells)).str.replace(f"^({_CURRENCY}) ?-$|^- ?({_CURRENCY})$", "0")
    if variable.fill is not None:
        text = blank(text, text.str.contains(r"^[-—]+$"))
    cells.refuse(
        text.str.contains(r"^[-—]+$"),
        say("may mean zero or no value. Write 0, or list it in 'read.missing'."),
        code="ambiguous_table",
        setting="read.missing",
    )
    parts = _parts(text, variable.unit)
    digits = parts["digits"]
    opened = parts["open"].is_not_null() | parts["inner"].eq_missing("(")
    closed = parts["close"].eq_missing(")") | parts["end"].is_not_null()
    signs = [parts[place].eq_missing("-") for place in ("sign", "inner", "close")]
    minuses = sum((sign.cast(pl.Int8) for sign in signs), opened.cast(pl.Int8))
    cells.refuse(
        text.is_not_null() & (digits.is_null() | (opened != closed) | (minuses > 1)),
        say(
            "is not a number. Mend it, or list it in 'read.missing'. If the column holds levels,"
            " or its cells carry a unit, give the variable 'kind: category' or that 'unit'."
        ),
    )
    mark = _decimal_mark(cells, digits, marks)
    cells.refuse(
        ~_fits(digits, mark),
        say(
            "is not a number whose decimal mark is '{mark}'. Mend it, or check 'read.decimal'.",
            mark=mark,
        ),
    )
    if mark == "," and digits.str.contains(",").any():
        cells.notes.append(say("Decimal commas."))
    bare = digits.str.replace_all(rf"[^0-9e+\-{mark}]", "")
    if (bare != digits).any():
        cells.notes.append(say("Thousands separators."))
    bare = bare.str.replace(",", ".")
    _check_currency(cells, parts)
    numbers = _percentages(cells, bare, parts["suffix"].eq_missing("%"), variable)
    return numbers.zip_with(minuses == 0, -numbers)


def _parts(text: pl.Series, unit: str | None) -> pl.DataFrame:
    own = f"|{pl.escape_regex(unit.lower())}" if unit else ""
    return text.str.extract_groups(_PARTS.format(currency=_CURRENCY, unit=own)).struct.unnest()


def _fits(digits: pl.Series, mark: str) -> pl.Series:
    group = "[,'’ ]" if mark == "." else "[.'’ ]"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+{lakhs})"
    return digits.str.contains(rf"^[-+]?{whole}(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?$")


def _proofs(digits: pl.Series) -> dict[str, int]:
    """For each mark, how many numbers can be read with it alone."""
    point, comma = _fits(digits, "."), _fits(digits, ",")
    exponent = digits.str.contains(r"[.,]\d+[eE]")  # Nobody groups thousands before an exponent.
    counts = {
        ".": (point & (~comma | (exponent & digits.str.contains(".", literal=True)))).sum(),
        ",": (comma & (~point | (exponent & digits.str.contains(",", literal=True)))).sum(),
    }
    return {mark: int(count) for mark, count in counts.items() if count}


def _decimal_mark(cells: Cells, digits: pl.Series, marks: DecimalMarks) -> str:
    if marks.stated:
        return marks.stated
    if proofs := _proofs(digits):
        cells.proven["decimal"] = max(proofs, key=lambda mark: proofs[mark])
        return cells.proven["decimal"]
    doubtful = digits.str.contains(r"^\d+[.,]\d{3}$")
    if not doubtful.any():
        return "."
    has_commas = digits.str.contains(",").any()
    if mark := marks.of_file or (None if has_commas else marks.assumed):
        return mark
    if mark := cells.earlier.decimal:
        cells.notes.append(say("The decimal mark is '{mark}', as the stored rows' was.", mark=mark))
        return mark
    cells.refuse(
        doubtful,
        say(
            "has either decimals or a thousands separator, and no other number says which. Set"
            ' \'read.decimal\' to "." or ",".'
        ),
        code="ambiguous_table",
        setting="read.decimal",
    )
    return "."


def _check_currency(cells: Cells, parts: pl.DataFrame) -> None:
    signs = parts["prefix"].zip_with(parts["prefix"].is_not_null(), parts["suffix"])
    signs = blank(signs, signs == "%").replace(_SAME_CURRENCY)
    if signs.count():
        usual = signs.drop_nulls().mode().sort()[0]
        cells.refuse(
            signs != usual,
            say("is not in {usual}, as others are. Convert them to one unit.", usual=usual),
        )
        cells.notes.append(say("The sign '{usual}' was removed.", usual=usual))


def _percentages(
    cells: Cells, bare: pl.Series, percent: pl.Series, variable: Variable
) -> pl.Series:
    """12% is 0.12, as in a spreadsheet, unless the variable is counted in percent."""
    numbers = bare.cast(pl.Float64)
    if not percent.any():
        return numbers
    named = re.search(_PERCENT_WORDS, fold(variable.unit or cells.name).replace("_", " "))
    if named or (variable.unit is None and (variable.max or 0) >= 10):
        cells.notes.append(say("Percentages: 12% is 12, since the variable is in percent."))
        return numbers
    cells.refuse(
        ~percent & (numbers != 0),
        say("has no percent sign, though others have. Add it, or give the variable 'unit: \"%\"'."),
    )
    cells.notes.append(
        say("Percentages: 12% is 0.12. To keep 12, give the variable 'unit: \"%\"'.")
    )
    # Moving the point in the text gives the very float that 0.967 does; dividing may not.
    return (bare + "e-2").cast(pl.Float64, strict=False).fill_null(numbers / 100)
