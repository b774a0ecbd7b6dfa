"""Counts a text file's rows as a stream, so that one with too many is never unpacked or parsed."""

import codecs
from collections.abc import Iterator
from functools import partial
from io import BufferedIOBase

_CHUNK_BYTES = 2**22
_LINE_FEEDS = bytes.maketrans(b"\r", b"\n")
_FILLER = b" \t\v\f,;|"


def running_row_counts(stream: BufferedIOBase) -> Iterator[int]:
    """After each chunk, the rows so far. Empty rows and quoted line breaks do not count."""
    rows, in_quotes = 0, False
    for chunk in _chunks(stream):
        parts = chunk.split(b'"')
        lines = b'"'.join(parts[in_quotes::2]).translate(_LINE_FEEDS, _FILLER)
        in_quotes ^= len(parts) % 2 == 0
        # A row that the chunk cuts short is counted with its end.
        rows += len(lines.rpartition(b"\n")[0].split())
        yield rows


def _chunks(stream: BufferedIOBase) -> Iterator[bytes]:
    is_wide = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    stream.seek(0)
    chunks = iter(partial(stream.read, _CHUNK_BYTES), b"")
    # In UTF-16, half of a character may be a line feed's byte.
    return map(str.encode, codecs.iterdecode(chunks, "utf-16", "replace")) if is_wide else chunks
