"""Parsing JSON that holds a large table: quickly, and without holding up other threads."""

import re
import secrets
import time
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import simdjson
from pydantic_core import from_json, to_json

ARRAY_KEYS = "data", "rows", "unlabelled"
ARRAY_START = re.compile(rb'"(?:%b)"\s*:\s*\[\s*' % "|".join(ARRAY_KEYS).encode())
# The comma before a row, by the first row's first byte.
COMMAS = {b"[": re.compile(rb",(?=\s*\[)"), b"{": re.compile(rb",(?=\s*\{)")}
COMMA = re.compile(rb",")
# Up to the first size, arrays save no time. A parser holds Python's lock, so it gets the second.
SMALL_BYTES, PIECE_BYTES = 4000, 250_000
# The quick parser takes twenty times the bytes of a text of short numbers.
LARGE_BYTES = 10_000_000
# Between pieces, so that a small request can be answered whole, not a step at each turn.
PAUSE_SECONDS = 0.0001
# From here on a float cannot hold every whole number, which a category may be.
EXACT = 2.0**53


def parse(body: bytes, piece_bytes: int = PIECE_BYTES) -> Any:
    """A table's rows may come as a NumPy array. Raises `ValueError`."""
    early = 2 * piece_bytes
    if len(body) > early and (starts := list(ARRAY_START.finditer(body, 0, early))):
        try:
            # Of two tables that begin early, the first is small.
            return _in_pieces(body, starts[-1].end(), piece_bytes)
        except ValueError:
            pass  # The whole body gives the right place for the fault.
    return _at_once(body) if len(body) > SMALL_BYTES else from_json(body)


def has_more_containers(body: bytes, most: int) -> bool:
    """Whether it has more arrays and objects than that, without parsing it."""
    if len(body) <= 2 * most or body.count(b"[") + body.count(b"{") <= most:
        return False
    text = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    count, in_string = 0, np.False_
    for start in range(0, len(text), PIECE_BYTES):
        piece = text[start : start + PIECE_BYTES]
        quoted = np.logical_xor.accumulate(piece == ord('"')) ^ in_string
        count += int(np.count_nonzero(((piece == ord("[")) | (piece == ord("{"))) & ~quoted))
        if count > most:
            return True
        in_string = quoted[-1]
    return False


def _at_once(text: bytes) -> Any:
    numbers = parse_numbers(text) if len(text) <= LARGE_BYTES else None
    return from_json(text) if numbers is None else numbers


def _in_pieces(body: bytes, start: int, size: int) -> Any:
    """A piece that starts at a row and is valid by itself must also end at one."""
    comma, pieces, at = COMMAS.get(body[start : start + 1], COMMA), [], start
    while cut := comma.search(body, at + size, at + 2 * size):
        try:
            pieces.append(_at_once(b"[%b]" % body[at : cut.start()]))
        except ValueError:
            break
        at = cut.end()
        time.sleep(PAUSE_SECONDS)
    token = secrets.token_hex()
    values = from_json(b'%b"%b",%b' % (body[:start], token.encode(), body[at:]))
    for holder in _objects(values):
        for key in ARRAY_KEYS:
            if isinstance(rest := holder.get(key), list) and rest[:1] == [token]:
                del rest[0]
                last = _at_once(to_json(rest)) if len(body) - at <= LARGE_BYTES else rest
                holder[key] = _joined([*pieces, last])
                return values
    raise ValueError("the array is no table")


def _objects(values: Any) -> Iterator[dict[str, Any]]:
    """Those that may hold a table."""
    if isinstance(values, dict):
        inputs = values.get("inputs")
        inner = *map(values.get, ARRAY_KEYS), *(inputs if isinstance(inputs, list) else ())
        yield from (one for one in (values, *inner) if isinstance(one, dict))


def _joined(pieces: list[Any]) -> Any:
    shapes = {piece.shape[1:] if isinstance(piece, np.ndarray) else None for piece in pieces}
    if len(shapes) == 1 and None not in shapes:
        return np.concatenate(pieces)
    return list(chain(*(p.tolist() if isinstance(p, np.ndarray) else p for p in pieces)))


def parse_numbers(body: bytes) -> Any:
    """The body's values, where it or each `data` or `rows` is a NumPy array.

    None unless those hold only numbers, in rows of one length. No Python object is made for a
    number, which is most of the time of a large request.
    """
    try:
        values = _converted(simdjson.Parser().parse(body))
    except (ValueError, TypeError, RuntimeError, UnicodeError):
        return None
    # The library flattens an array within a row, which only the count of brackets shows.
    outline = to_json(values, fallback=lambda array: "[" * (1 + len(array) * (array.ndim - 1)))
    return values if outline.count(b"[") == body.count(b"[") else None


def _converted(value: Any, key: str = "rows") -> Any:
    if isinstance(value, simdjson.Object):
        names = list(value)
        if len(set(names)) < len(names) or "\0" in "".join(names):
            raise ValueError("a key is repeated, or the library would read it only up to a NUL")
        return {name: _converted(value[name], name) for name in names}
    if not isinstance(value, simdjson.Array):
        return value
    if key not in ARRAY_KEYS:
        if key != "inputs":
            return value.as_list()
        return list(map(_converted, value))
    numbers = np.frombuffer(value.as_buffer(of_type="d"))
    if max(numbers.max(), -numbers.min()) >= EXACT:
        raise ValueError("a number may have been rounded")
    if not isinstance(value[0], simdjson.Array):
        return numbers.reshape(len(value))
    rows: Any = value
    (width,) = set(map(len, rows))
    return numbers.reshape(len(value), width)
