"""Headers that are wavelengths."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

NUMBERED = re.compile(r"(.{0,60}?)(\d{1,9}(?:[.,]\d{1,20})?(?:[eE]\+\d\d?)?)(\D*|\s*\(?cm\^?-1\)?)")
# These say nothing of what was measured. R puts an X before a header that is a number.
UNITS = "", "x", "nm", "cm1"
FEWEST_POINTS = 20
# Below this, the numbers may only count the columns.
SHORTEST = 100


def _parts(name: str) -> tuple[str, float] | None:
    """What stands around the last number in a name, and that number."""
    if not (match := NUMBERED.fullmatch(name.strip())):
        return None
    around = re.sub(r"[\W_]", "", (match[1] + match[3]).casefold())
    # Raman shifts may be negative. After a word, a dash only joins.
    sign = -1 if match[1] in ("-", "\N{MINUS SIGN}") else 1
    return around, sign * float(match[2].replace(",", "."))


def grid_in(names: Sequence[str]) -> dict[int, float]:
    """By position, the numbers of the most names that differ only in one. Empty if too few do."""
    families = defaultdict[str, dict[int, float]](dict)
    for at, parts in enumerate(map(_parts, names)):
        if parts:
            families[parts[0]][at] = parts[1]
    largest = max(families.values(), key=len, default={})
    return largest if len(largest) >= FEWEST_POINTS else {}


def as_wavelength(name: str) -> str | None:
    """One spelling for 1100, 1100.0, "1100,0", X1100 and "1100 nm"."""
    parts = _parts(name)
    return f"{parts[1]:.10g} nm" if parts and parts[0] in UNITS and parts[1] >= SHORTEST else None


def described(names: Sequence[str]) -> str | None:
    """For a message, if most of the names are wavelengths."""
    points = np.array([*grid_in(names).values()])
    if 2 * len(points) <= len(names) or points.max() < SHORTEST:
        return None
    steps = np.abs(np.diff(points))
    about = "" if np.allclose(steps, steps[0]) else "about "
    return (
        f"{len(points):,} wavelengths from {points[0]:.10g} to {points[-1]:.10g}, "
        f"{about}{np.median(steps):.4g} apart"
    )
