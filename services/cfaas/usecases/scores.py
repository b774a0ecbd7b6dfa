"""Effects as a record holds them, and as a caller takes them: a page of JSON, CSV or Parquet."""

import base64
import re
from io import BytesIO
from typing import Any

import polars as pl

from cfaas.errors import NotFound
from cfaas.messages import say
from cfaas.runtime.access import Caller
from cfaas.usecases.billing import Reply, reply_of

FIGURES = ("delta", "delta_low", "delta_high", "guessed")
_READ_AS_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"


def flat(keys: pl.DataFrame, figures: pl.DataFrame) -> pl.DataFrame:
    """A key that has a figure's name gets underscores after it."""
    names = list(keys.columns)
    for at, name in enumerate(keys.columns):
        while name in (*FIGURES, *names[:at], *names[at + 1 :]):
            names[at] = name = f"{name}_"
    return pl.DataFrame([*(its.alias(n) for its, n in zip(keys, names, strict=True)), *figures])


def as_items(table: pl.DataFrame, keys: list[str]) -> list[dict[str, Any]]:
    found = []
    for row in table.iter_rows():
        delta, low, high, *guessed = row[len(keys) :]
        item = {"key": dict(zip(keys, row, strict=False)), "delta": delta}
        item["interval"] = None if low is None else [low, high]
        found.append(item | ({"guessed": guessed[0]} if any(guessed) else {}))
    return found


def as_parquet(table: pl.DataFrame) -> bytes:
    table.write_parquet(buffer := BytesIO())
    return buffer.getvalue()


def as_csv(table: pl.DataFrame) -> bytes:
    """Text is quoted, and gets an apostrophe where a spreadsheet would run it as a formula."""
    columns = []
    for column in table:
        name, cells = re.sub(_READ_AS_FORMULA, r"'\1", column.name), column.alias("")
        if cells.dtype == pl.String:
            cells = cells.str.replace(_READ_AS_FORMULA, "'$1")
        columns.append(cells.alias(name))
    return pl.DataFrame(columns).write_csv(quote_style="non_numeric").encode()


def packed(table: pl.DataFrame) -> str:
    return base64.b64encode(as_parquet(table)).decode()


def table_of(reply: Reply) -> pl.DataFrame:
    if "file" in reply:
        return pl.read_parquet(base64.b64decode(reply["file"]))
    items = reply["items"]
    keys = [pl.Series(n, [one["key"][n] for one in items], strict=False) for n in reply["keys"]]
    rows = [(one["delta"], *(one["interval"] or (None, None)), one.get("guessed")) for one in items]
    schema = dict.fromkeys(FIGURES[:3], pl.Float64) | {"guessed": pl.String}
    figures = pl.DataFrame(rows, schema, orient="row")
    is_whole = figures["guessed"].null_count() == len(items)
    return flat(pl.DataFrame(keys), figures.drop("guessed") if is_whole else figures)


def page_of(reply: Reply, cursor: str | None, limit: int) -> Reply:
    """Of the items that a record holds."""
    table, first = table_of(reply), int((cursor or "0").partition("_")[0])
    later = str(first + limit) if first + limit < table.height else None
    items = as_items(table.slice(first, limit), reply["keys"])
    rest = {name: its for name, its in reply.items() if name != "file"}
    return rest | {"items": items, "next_cursor": later}


def stored(caller: Caller, answer_id: str) -> Reply:
    if (record := caller.store.ledger.get(answer_id)).header.kind != "effects":
        raise NotFound(say("The answer '{answer_id}' holds no effects.", answer_id=answer_id))
    return reply_of(record)
