"""Columns of text: telling them from numbers with a slip in them, and coding their cells."""

import re
from collections.abc import Sequence

import numpy as np

from app.methods.arrays import Indices, Vector
from app.tables.sheet import NO_TEXT, Markers

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
# Also <0.05, 1,200, 12 mg and 4.1 ± 0.2, but not 1-butanol.
LIKE_A_NUMBER = re.compile(
    r"[<>≤≥=~≈($€£\s]*[+−-]?[.,]?\d[\d.,' \xa0]*(e[+-]?\d+)?\s?([^\d\s-]{0,5}|(±|\+/-).*)",
    re.IGNORECASE,
)
LONGEST_NUMBER = 40


def holds_numbers(texts: Sequence[str], rows: Indices, markers: Markers) -> bool:
    """It does if half of its cells look like numbers, or half of its distinct cells."""
    counts = np.bincount(rows, minlength=len(texts))
    filled = np.array([text.lower() not in markers.in_numbers for text in texts]) & (counts > 0)
    numeric = filled & [
        len(text) <= LONGEST_NUMBER and bool(LIKE_A_NUMBER.fullmatch(text)) for text in texts
    ]
    by_rows = 2 * counts[numeric].sum() >= counts[filled].sum()
    return bool(by_rows or 2 * numeric.sum() >= filled.sum())


def code(
    texts: Sequence[str], rows: Indices, known: Sequence[str], markers: Markers
) -> tuple[Vector, list[str]]:
    """Each row's position in `known` followed by the other categories; and those others."""
    codes = {name: float(at) for at, name in enumerate(known)}
    # A spreadsheet writes 7 for 007 and 7.0. That is safe while no two categories are one number.
    numbers = [(float(name), at) for name, at in codes.items() if NUMBER.fullmatch(name)]
    by_value = dict(numbers) if len(dict(numbers)) == len(numbers) else {}
    found = np.full(len(texts), np.nan)
    for at in np.unique(rows):
        text = texts[at]
        value = float(text) if NUMBER.fullmatch(text) else None
        if text in markers.texts or value in markers.numbers:
            continue
        if text not in codes and value in by_value:
            found[at] = by_value[value]
        elif text in codes or text not in NO_TEXT:
            found[at] = codes.setdefault(text, len(codes))
    return found[rows], list(codes)[len(known) :]
