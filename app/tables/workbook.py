"""Excel and OpenDocument workbooks. A worksheet is read as the text file that it would make."""

import io
import json
import os
import subprocess
import sys
from collections.abc import Sequence

from app.errors import Invalid, listed, quoted
from app.settings import MB, Settings
from app.tables.csv_file import CsvSheet
from app.tables.sheet import no_rows


def open_worksheet(
    content: bytes, expected: Sequence[str], settings: Settings, title: str | None
) -> CsvSheet:
    """The one with that title, or else the visible one that has most of the expected columns."""
    sheets = [
        CsvSheet(io.BytesIO(text.encode(errors="replace")), expected, settings, title=name)
        for name, text in _as_text(content, settings, title).items()
        if text.strip()
    ]
    if not sheets:
        raise no_rows()
    most = max(sheet.matches for sheet in sheets)
    best = [sheet for sheet in sheets if sheet.matches == most]
    if len(best) > 1:
        titles = listed([str(sheet.title) for sheet in best])
        raise Invalid(
            "ambiguous_sheet",
            f"The worksheets {titles} have {most} of the wanted columns each. Name one in `sheet`.",
        )
    return best[0]


def _as_text(content: bytes, settings: Settings, title: str | None) -> dict[str, str]:
    # In a child, since the parser aborts if memory runs out. One far stray cell can take gigabytes.
    theirs, ours = os.pipe()
    options = json.dumps([settings.max_unpacked_mb * MB, title, theirs])
    command = [sys.executable, "-P", "-m", "app.tables.worksheets", options]
    try:
        done = subprocess.run(
            command,
            input=content,
            capture_output=True,
            timeout=settings.max_compile_seconds,
            pass_fds=[theirs],
        )
    except subprocess.TimeoutExpired:
        limit = settings.limit("max_compile_seconds")
        raise Invalid("time_limit", f"The limit in seconds to open a file is {limit}.") from None
    finally:
        os.close(theirs)
        os.close(ours)
    if done.returncode or done.stdout.startswith(b'"Cell limit'):
        raise Invalid(
            "table_too_large",
            f"Unpacked, the workbook's MB are past {settings.limit('max_unpacked_mb')}. Clear any "
            "stray cells far from the table, name its `sheet`, or save it as CSV.",
        )
    match json.loads(done.stdout):
        case dict(texts):
            return texts
        case list(titles):
            raise Invalid(
                "unknown_sheet",
                f"There is no worksheet {quoted(title)}. The workbook has {listed(titles)}.",
            )
        case fault:
            raise Invalid(
                "unreadable_table",
                f"The file is damaged, has a password, or is no workbook ({quoted(fault)}). "
                "Save it as CSV or .xlsx.",
            )
