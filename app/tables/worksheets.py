"""A program that reads a workbook, and prints JSON: each worksheet as text with tabs.

For a title that is not there it prints the list of titles, and for a bad file the fault.
"""

import csv
import io
import json
import sys

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from app.lifetime import end_on_close
from app.memory import cap_memory


def convert(content: bytes, title: str | None) -> dict[str, str] | list[str]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if title is None:
        chosen = [sheet for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    elif not (chosen := [s for s in sheets if s.name.strip().lower() == title.strip().lower()]):
        return [sheet.name for sheet in sheets]
    return {sheet.name: _text(book.get_sheet_by_name(sheet.name)) for sheet in chosen}


def _text(sheet: CalamineSheet) -> str:
    rows, text = sheet.to_python(preserve_errors=True), io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(_as_shown, row) for row in rows)
    return text.getvalue()


def _as_shown(value: object) -> object:
    if isinstance(value, float):
        # A wavelength in a header is known as 1100, not 1100.0.
        return int(value) if value.is_integer() else value
    return value.value if isinstance(value, CellError) else value


if __name__ == "__main__":
    most, title, parent = json.loads(sys.argv[1])
    end_on_close(parent)
    cap_memory(most)
    try:
        print(json.dumps(convert(sys.stdin.buffer.read(), title)))
    except CalamineError as error:
        print(json.dumps(str(error)))
