"""Columns of text: telling them from numbers with a slip in them, and coding their cells."""

import re
from collections.abc import Sequence

import numpy as np

from app.methods.arrays import Indices, Vector
from app.tables.headers import loosely
from app.tables.sheet import NO_TEXT, Markers

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
# Also <0.05, 1,200, 12 mg and 4.1 ± 0.2, but not 1-butanol.
LIKE_A_NUMBER = re.compile(
    r"[<>≤≥=~≈($€£\s]*[+−-]?[.,]?\d[\d.,' \xa0]*(e[+-]?\d+)?\s?([^\d\s-]{0,5}|(±|\+/-).*)",
    re.IGNORECASE,
)
LONGEST_NUMBER = 40
TRUTHS = {"False": "0", "True": "1"}
# Three letters in a row, with one that formulas seldom have. In those, case counts: Co is not CO,
# and c1ccccc1 is not C1CCCCC1.
WORD = re.compile(r"(?=[a-z]{3})[a-z]{0,2}[adegtuwy]")


def holds_numbers(texts: Sequence[str], rows: Indices, markers: Markers) -> bool:
    """It does if half of its cells look like numbers, or half of its distinct cells."""
    counts = np.bincount(rows, minlength=len(texts))
    filled = np.array([text.lower() not in markers.in_numbers for text in texts]) & (counts > 0)
    numeric = filled & [
        len(text) <= LONGEST_NUMBER and bool(LIKE_A_NUMBER.fullmatch(text)) for text in texts
    ]
    by_rows = 2 * counts[numeric].sum() >= counts[filled].sum()
    return bool(by_rows or 2 * numeric.sum() >= filled.sum())


def _meaning(text: str) -> object:
    """What stays when 007 is written as 7, 0.5 as 0,5, True as 1, or water as Water."""
    if NUMBER.fullmatch(number := TRUTHS.get(text, text).replace(",", ".")):
        return float(number)
    word = loosely(text).removesuffix(".")
    return word if WORD.search(word) else text


def code(
    texts: Sequence[str], rows: Indices, known: Sequence[str], markers: Markers
) -> tuple[Vector, list[str]]:
    """Each row's position in `known` followed by the other categories; and those others."""
    codes, alike = {name: at for at, name in enumerate(known)}, dict[object, int | None]()
    if not codes.keys() >= set(texts):
        for name, at in codes.items():
            # Where the model tells two spellings apart, a third is neither.
            alike[_meaning(name)] = None if _meaning(name) in alike else at
    found = np.full(len(texts), np.nan)
    for at in np.unique(rows):
        text, meaning = texts[at], _meaning(texts[at])
        if text in markers.texts or (meaning in markers.numbers and text not in TRUTHS):
            continue
        if text in codes:
            found[at] = codes[text]
        elif text not in NO_TEXT:
            same = alike.setdefault(meaning, len(codes))
            found[at] = codes.setdefault(text, len(codes)) if same in (None, len(codes)) else same
    return found[rows], list(codes)[len(known) :]
