"""The ids of participants, questions and items, in one spelling whatever wrote them."""

import re
import unicodedata

from app.errors import Invalid, quoted
from app.tables.sheet import Sheet, as_text, cell

LONGEST = 200
# A column of whole numbers that was saved as decimals.
WHOLE = re.compile(r"^(\d+)[.,]00?$")
SHORTENED = re.compile(r"\d([.,]\d+)?E\+\d\d")
CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def plain(text: str) -> str:
    return WHOLE.sub(r"\1", " ".join(unicodedata.normalize("NFC", as_text(text)).split()))


def _fault(name: str, *, is_in_path: bool) -> str | None:
    if len(name) > LONGEST or CONTROL.search(name):
        return f"An id is up to {LONGEST} characters of plain text"
    if SHORTENED.fullmatch(name):
        return "A spreadsheet seems to have rounded it. Format the column as text"
    # Clients would take these for steps through the path, and so call something else.
    if is_in_path and {"", ".", ".."}.intersection(name.split("/")):
        return "Split at each '/', an id must have no part that is empty, '.' or '..'"
    return None


def participant_id(text: str) -> str:
    if fault := _fault(name := plain(text), is_in_path=True):
        raise Invalid("invalid_id", f"The participant is {quoted(text)}. {fault}.")
    return name


def read_ids(sheet: Sheet, column: int, *, is_in_path: bool, may_lack: bool) -> list[str]:
    texts, rows = sheet.texts(column)
    names = list(map(plain, texts))
    ids = [names[at] for at in rows.tolist()]

    def where(name: str) -> str:
        return cell(sheet.positions[ids.index(name)], sheet.names[column])

    for name in dict.fromkeys(ids):
        if not (name or may_lack):
            raise Invalid("missing_value", f"{where(name)} has no value. Every row needs one.")
        if fault := _fault(name, is_in_path=is_in_path):
            raise Invalid("invalid_id", f"{where(name)} is {quoted(name)}. {fault}.")
    return ids
