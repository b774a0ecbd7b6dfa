"""Tables as people save them, read into the columns that a spec names."""

from cfaas.tables.drafting.draft import draft_spec
from cfaas.tables.limits import MAX_BYTES
from cfaas.tables.reader import Upload, read_table
from cfaas.tables.scale import check_scale
from cfaas.tables.stored import append_rows, conform

__all__ = [
    "MAX_BYTES",
    "Upload",
    "append_rows",
    "check_scale",
    "conform",
    "draft_spec",
    "read_table",
]
