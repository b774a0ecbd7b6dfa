"""How large a table may be."""

from cfaas.errors import InvalidInput
from cfaas.messages import say

MAX_BYTES = 2**30
MAX_ROWS = 10_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 200_000_000
MAX_LEVELS = 1_000
HEADER_ROWS = 50  # How far down the header is looked for.


def check_limit(count: int, limit: int, what: str, mend: str) -> None:
    if count > limit:
        raise InvalidInput(
            say(
                "The table has more than {limit:,} {what}, which is the limit. {mend}",
                limit=limit,
                what=what,
                mend=mend,
            ),
            code="table_too_large",
            limit=limit,
        )


def check_bytes(count: int) -> None:
    check_limit(count, MAX_BYTES, say("bytes once unpacked"), say("Send fewer rows or columns."))


def check_width(columns: int) -> None:
    check_limit(
        columns, MAX_COLUMNS, say("columns"), say("Remove those that the spec does not name.")
    )


def check_quota(rows: int, max_rows: int | None) -> None:
    if max_rows is not None and rows > max_rows:
        raise InvalidInput(
            say(
                "The table has more than the {max_rows:,} rows that the plan allows. Send fewer,"
                " or ask for a higher 'max_rows'.",
                max_rows=max_rows,
            ),
            code="quota_exceeded",
        )


def check_shape(rows: int, columns: int = 1) -> None:
    check_limit(
        rows, MAX_ROWS, say("rows"), say("Send a shorter period, or sum it to longer steps.")
    )
    check_limit(
        rows * columns, MAX_CELLS, say("cells"), say("Send fewer rows, or name fewer columns.")
    )
