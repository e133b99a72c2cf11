"""Finding columns in a user's header."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from app.errors import Invalid, listed, quoted
from app.tables import grids
from app.tables.columns import Column, names_of

MOST_GUESSES = 5


def loosely(name: str) -> str:
    """Without case, stray spaces and line breaks. Some libraries write _ for a space."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").casefold().split())


def is_named(header: str) -> bool:
    """A file that was saved again with another separator ends its rows in that one."""
    return bool(header.strip(" ,;"))


def match(
    wanted: Sequence[str], header: Sequence[str], aliases: Sequence[str | None]
) -> tuple[list[list[int]], list[str]]:
    """Each wanted name's positions and, if some have none, the headers that are left.

    Case and spaces count only where they tell names apart.
    """
    exact, spare = defaultdict(list), []
    for position, name in enumerate(header):
        exact[name].append(position)
    found = [exact.get(name, []) for name in wanted]
    if not all(found):
        loose, claimed = defaultdict(list), set(wanted)
        for position, name in enumerate(header):
            if name not in claimed:
                loose[loosely(name)].append(position)
        for names in wanted, aliases:
            for at, other in enumerate(names):
                if other is not None and not found[at]:
                    found[at] = loose.pop(loosely(other), [])
        if not all(found):
            _by_wavelength(wanted, found, {header[at]: p for p in loose.values() for at in p})
        spare = [header[at] for places in loose.values() for at in places]
    return found, spare


def locate(
    wanted: Sequence[str], header: Sequence[str], aliases: Sequence[str | None] = ()
) -> list[int]:
    """Each wanted name's position."""
    found, spare = match(wanted, header, aliases)
    if missing := [name for name, places in zip(wanted, found, strict=True) if not places]:
        raise _other_grid(wanted, missing, header) or _missing(missing, spare, header)
    for name, places in zip(wanted, found, strict=True):
        if len(places) > 1:
            raise Invalid(
                "duplicate_column",
                f"The table has {len(places)} columns named {quoted(name)}. Keep one of them.",
            )
    return [places[0] for places in found]


def _by_wavelength(
    wanted: Sequence[str], found: list[list[int]], spare: Mapping[str, list[int]]
) -> None:
    """Fills in `found` for a spectrum whose wavelengths the table spells in another way."""
    if len(wanted) >= grids.FEWEST_POINTS:
        spelt = defaultdict[str | None, list[int]](list)
        for name, places in spare.items():
            spelt[grids.as_wavelength(name)] += places
        for at, name in enumerate(wanted):
            if not found[at] and (wavelength := grids.as_wavelength(name)):
                found[at] = spelt.pop(wavelength, [])


def find(columns: Sequence[Column], header: Sequence[str]) -> list[int]:
    if (names := names_of(columns)) == header:
        return list(range(len(names)))
    return locate(names, header, [column.alias for column in columns])


def nearest(name: str, others: Iterable[str]) -> str | None:
    """The one that a person would take for `name`: a misspelling, or one with a unit added."""
    plain, wanted = {loosely(other[:100]): other for other in others}, loosely(name[:100])
    begun = [key for key in plain if key and (key.startswith(wanted) or wanted.startswith(key))]
    close = difflib.get_close_matches(wanted, plain, 1, 0.7)
    close = close or difflib.get_close_matches(wanted, begun, 1, 0)
    return plain[close[0]] if close else None


def _other_grid(wanted: Sequence[str], missing: list[str], header: Sequence[str]) -> Invalid | None:
    ours, theirs = grids.described(wanted), grids.described(header)
    points = [set(grids.grid_in(names).values()) for names in (wanted, header)]
    if not (ours and theirs) or points[0] <= points[1]:
        return None
    return Invalid(
        "grid_mismatch",
        f"The model reads {ours}, and the table has {theirs}. It lacks {listed(missing)}. "
        "Interpolate the spectra to the model's wavelengths.",
    )


def _missing(missing: list[str], spare: list[str], header: Sequence[str]) -> Invalid:
    guesses = [
        f"{quoted(guess)} for {quoted(name)}"
        for name in missing[:MOST_GUESSES]
        if (guess := nearest(name, spare))
    ]
    hint = f" Did you mean {', '.join(guesses)}? `rename` maps headers." if guesses else ""
    return Invalid(
        "missing_column",
        f"The table has no column {listed(missing)}.{hint} Its columns are {listed(list(header))}.",
    )


def renamed(columns: Sequence[Column], rename: Mapping[str, str]) -> list[Column]:
    """The columns under the user's headers. `rename` maps those to the columns' own names."""
    if not rename:
        return list(columns)
    headers, own = {name: header for header, name in rename.items()}, set(names_of(columns))
    loose = {loosely(name): header for name, header in headers.items() if name not in own}
    changed = [
        column.changed(name=header, alias=None)
        if (header := headers.get(column.name) or loose.get(loosely(column.name)))
        or (header := loose.get(loosely(column.alias or "")))
        else column
        for column in columns
    ]
    if len(set(names := names_of(changed))) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise Invalid(
            "invalid_rename",
            f"`rename` gives {quoted(twice)} to another column, so say which one is "
            f"{quoted(twice)} too.",
        )
    return changed


def check_rename(rename: Mapping[str, str], columns: Iterable[Column]) -> None:
    """A line that does nothing is a slip, and could let the wrong column be read."""
    known = [name for column in columns for name in (column.name, column.alias) if name]
    plain = set(map(loosely, known))
    for name in rename.values():
        if loosely(name) not in plain:
            guess = nearest(name, known)
            raise Invalid(
                "invalid_rename",
                f"`rename` maps the table's headers to the model's, and {quoted(name)} is not "
                f"among those: {listed(known)}."
                + (f" Did you mean {quoted(guess)}?" if guess else ""),
            )
