"""A file of text, read in pieces that end where its rows do."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from bs4.dammit import EncodingDetector, UnicodeDammit

from app.errors import Invalid

# Tried in order, after any byte-order mark. Statistical detectors misread short UTF-8 headers.
ENCODINGS = ["utf-8", "windows-1252"]
SAMPLE_BYTES = 1_000_000
LONGEST_ROW = 4_000_000


def open_text(file: BinaryIO) -> io.TextIOWrapper:
    """The encoding is that of the first stretch which is more than ASCII."""
    while (sample := file.read(SAMPLE_BYTES)) and sample.isascii():
        pass
    if not (marked := EncodingDetector.strip_byte_order_mark(sample)[1]):
        sample += file.readline(SAMPLE_BYTES)
    encoding = marked or UnicodeDammit(sample or b" ", user_encodings=ENCODINGS).original_encoding
    file.seek(0)
    text = io.TextIOWrapper(file, encoding or "utf-8")
    if marked:
        read(text, 1)
    return text


def count_lines(file: BinaryIO) -> int:
    feeds = returns = 0
    while sample := file.read(SAMPLE_BYTES):
        codes = np.frombuffer(sample, np.uint8)
        feeds += int(np.count_nonzero(codes == ord("\n")))
        returns += int(np.count_nonzero(codes == ord("\r")))
    file.seek(0)
    return max(feeds, returns)


def read(text: io.TextIOWrapper, size: int, *, line: bool = False) -> str:
    try:
        piece = text.readline(size) if line else text.read(size)
    except UnicodeError:
        piece = "\0"
    if "\0" in piece:
        raise Invalid(
            "unreadable_table",
            "The table is neither a workbook nor text in one encoding. Save it as CSV in UTF-8.",
        )
    return piece


def pieces(text: io.TextIOWrapper, separator: str, size: int) -> Iterator[str]:
    """The rest of the text, in pieces of about that size. With −1 there is one."""
    # A quote opens a cell only at the cell's start, and a line break within one ends no row.
    inside = f"[^{re.escape(separator)}\\n]"
    rows = re.compile(rf'(?:(?:[^"\n]++|(?<={inside})"|"(?:[^"]++|"")*+")*+\n)*+')
    piece = read(text, size)
    while more := read(text, size):
        end = piece.rfind("\n") + 1
        if '"' in piece and (whole := rows.match(piece)):
            end = whole.end()
        if len(piece) - end > LONGEST_ROW:
            break  # The parser says what is wrong with it.
        if end:
            yield piece[:end]
        piece = piece[end:] + more
    yield piece
    if more:
        raise Invalid("unreadable_table", "A row is too long, or opens a quote that never ends.")
