"""Tables as people save them, read into the columns that a spec names."""

from cfaas.tables.draft import draft_spec
from cfaas.tables.limits import MAX_BYTES
from cfaas.tables.reader import Upload, read_table
from cfaas.tables.stored import append_rows, conform

__all__ = ["MAX_BYTES", "Upload", "append_rows", "conform", "draft_spec", "read_table"]
