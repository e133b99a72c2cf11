"""What the commands print. Users' text is never markup, and never moves the cursor."""

import io
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# In a pipe, no row is folded.
PIPE_WIDTH = 10_000


def plain(value: object, digits: int = 6) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else ""
        case float():
            return f"{value:.{digits}g}"
        case list():
            return ", ".join(map(plain, value))
    return CONTROL.sub(lambda found: repr(found[0])[1:-1], str(value))


def when(stamp: str | None) -> str | None:
    return stamp and datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M")


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else PIPE_WIDTH, highlight=False)


def say(text: str, style: str = "") -> None:
    _console().print(Text(plain(text), style))


def note(text: str) -> None:
    """Beside the result, so that a pipe does not get it."""
    print(plain(text), file=sys.stderr)


def as_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    rows = list(rows)
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for at, header in enumerate(headers):
        is_numeric = any(type(row[at]) in (int, float) for row in rows)
        shown.add_column(
            Text(plain(header)), justify="right" if is_numeric else "left", overflow="fold"
        )
    digits = [
        _digits([x for x in column if type(x) is float]) for column in zip(*rows, strict=True)
    ]
    for row in rows:
        shown.add_row(*(Text(plain(*pair)) for pair in zip(row, digits, strict=True)))
    _console().print(shown)


def _digits(values: list[float]) -> int:
    """Enough to tell these apart, as 1000.001 from 1000.002."""
    spread = max(values) - min(values) if values else 0
    return max(6, math.ceil(math.log10(max(map(abs, values)) / spread)) + 3) if spread else 6


def progress() -> Progress:
    """On a terminal only."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )


@contextmanager
def reading(bars: Progress, file: Path) -> Iterator[BinaryIO]:
    if not file.is_file():  # A pipe has no size to send ahead.
        yield io.BytesIO(file.read_bytes())
        return
    with bars.open(file, "rb", description=f"Sending {plain(file.name)}") as opened:
        yield opened


def report(found: dict[str, Any]) -> None:
    say(found["verdict"]["text"], "bold")
    if errors := found["rmse"]:
        names = {
            "transferred": "Transferred",
            "source_only": "Source only",
            "target_only": "Your rows only",
        }
        print()
        table(
            ["Model", "Held-out error (RMSE)"],
            ([label, float(f"{errors[key]:.3g}")] for key, label in names.items()),
        )
        print()
        say(
            f"Best cell: {found['learner']} at tau = {found['tau']:g}, rho = {found['rho']:g} "
            f"({found['regime'].replace('_', ' ')}), on {found['rows']['used']} rows."
        )
    for warning in found["warnings"]:
        say(f"Warning: {warning['detail']}", "yellow")


def usage(used: dict[str, Any]) -> None:
    rows = [[c["header"], f"read as {c['name']} ({c['type']})", c["note"]] for c in used["columns"]]
    rows += [[used["target"], "the target", None]] if used["target"] else []
    rows += [[c["name"], "left out", c["reason"]] for c in used["columns_left_out"]]
    table(["Column", "Use", "Note"], rows)
    say(f"{used['rows']} rows will be used.")
    for left in used["rows_left_out"]:
        say(f"{left['count']} left out ({plain(left['rows'][:10])}). {left['reason']}")
