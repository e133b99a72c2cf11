"""Users' tables, to a catalogue, to questions and to answers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from app.errors import Invalid, listed, quoted
from app.http.bodies import repeated
from app.http.rows import TableRequest
from app.methods.arrays import LARGEST, Indices, Matrix
from app.preferences.answers import STORED_AS, Answer
from app.preferences.design import (
    CHOSEN,
    ITEM,
    MOST_ALTERNATIVES,
    OWN_COLUMNS,
    PARTICIPANT,
    QUESTION,
)
from app.preferences.identifiers import read_ids
from app.preferences.study import Catalogue, Study
from app.settings import Settings
from app.tables import categories
from app.tables.columns import number_columns
from app.tables.frame import read_frame
from app.tables.headers import check_rename, find, loosely, nearest, renamed
from app.tables.json_rows import is_bare
from app.tables.reader import Table, open_table
from app.tables.sheet import Markers, cell, check_size

Key = TypeVar("Key")
MARKS = {"0": 0, "1": 1, "False": 0, "True": 1}


class Shown(NamedTuple):
    """Each row's alternative."""

    items: list[str]
    """Empty for one that is given by its features."""
    rows: Matrix


class StudyTable:
    def __init__(
        self, table: Table, options: TableRequest, features: Sequence[str], settings: Settings
    ) -> None:
        if is_bare(table) and table != []:
            raise Invalid(
                "missing_column", "Name the table's `columns`, or send a list of objects."
            )
        names = [*OWN_COLUMNS, *features]
        check_rename(options.rename, number_columns(names))
        columns = renamed(number_columns(names), options.rename)
        self._columns, self._features = dict(zip(names, columns, strict=True)), features
        self._markers = Markers(options.missing_values)
        self.sheet = open_table(table, columns, settings, options.sheet)
        check_size(len(self.sheet.positions), "rows", "max_study_rows", settings)

    def _places(self, names: Iterable[str]) -> list[int]:
        return find([self._columns[name] for name in names], self.sheet.names)

    def _has(self, names: Iterable[str]) -> bool:
        headers = set(map(loosely, self.sheet.names))
        return all(loosely(self._columns[name].name) in headers for name in names)

    def where(self, row: int, name: str) -> str:
        return cell(self.sheet.positions[row], self._columns[name].name)

    def ids(self, name: str, *, may_lack: bool = False) -> list[str]:
        (column,) = self._places([name])
        return read_ids(self.sheet, column, is_in_path=name == PARTICIPANT, may_lack=may_lack)

    def features(self) -> Matrix:
        rows = read_frame(
            self.sheet, [self._columns[n] for n in self._features], self._markers
        ).values
        for row, at in np.argwhere(~(np.abs(rows) <= LARGEST))[:1]:
            where = self.where(row, self._features[at])
            if np.isnan(rows[row, at]):
                raise Invalid("missing_value", f"{where} has no value. Every feature needs one.")
            raise Invalid("not_finite", f"{where} is too large to compute with. Correct it.")
        return np.ascontiguousarray(rows + 0.0, STORED_AS)  # The sum has no negative zero.

    def shown(self, catalogue: Catalogue | None, question: Callable[[int], str]) -> Shown:
        """By item if the study and the table have items, and otherwise by features."""
        has_features = self._has(self._features)
        if catalogue is None or (has_features and not self._has([ITEM])):
            return Shown([""] * len(self.sheet.positions), self.features())
        texts = self.ids(ITEM, may_lack=has_features)
        distinct, rows = np.unique(np.array(texts, object), return_inverse=True)
        codes, _ = categories.code(list(distinct), rows, catalogue.items, Markers())
        is_named = np.array(list(map(bool, texts)))
        for row in np.flatnonzero(is_named & ~(codes < len(catalogue.items)))[:1]:
            guess = nearest(texts[row], catalogue.items)
            raise Invalid(
                "unknown_item",
                f"{question(row)} has the item {quoted(texts[row])}, which is not in the catalogue "
                f"({self.where(row, ITEM)})."
                + (f" Did you mean {quoted(guess)}?" if guess else ""),
            )
        places = np.where(is_named, codes, 0).astype(int)
        features = catalogue.rows[places]
        if has_features:
            features[~is_named] = (sent := self.features())[~is_named]
            self._check_agreement(sent, features, catalogue, places)
        return Shown(
            [text and catalogue.items[at] for text, at in zip(texts, places, strict=True)], features
        )

    def _check_agreement(
        self, sent: Matrix, known: Matrix, catalogue: Catalogue, places: Indices
    ) -> None:
        """A spreadsheet may round what it shows."""
        slack = 0.01 * np.ptp(catalogue.rows, axis=0) + 1e-9 * np.abs(known)
        for row, at in np.argwhere(np.abs(sent - known) > slack)[:1]:
            raise Invalid(
                "features_mismatch",
                f"{self.where(row, self._features[at])} is {sent[row, at]:g}, but the item "
                f"{quoted(catalogue.items[places[row]])} has {known[row, at]:g}. Send either "
                "`item` or the features.",
            )


def read_catalogue(table: StudyTable, settings: Settings) -> Catalogue:
    check_size(len(table.sheet.positions), "rows", "max_items", settings)
    items = table.ids(ITEM)
    if twice := repeated(items):
        raise Invalid("duplicate_item", f"The catalogue has {listed(twice)} more than once.")
    if len(items) < 2:
        raise Invalid("too_few_rows", "A catalogue needs at least 2 items.")
    return Catalogue(items, table.features())


def read_questions(table: StudyTable, study: Study) -> tuple[list[list[int]], Matrix]:
    """The rows of each question, and every row's features."""
    ids = table.ids(QUESTION)

    def question(row: int) -> str:
        return f"Question {quoted(ids[row])}"

    questions = list(_grouped(ids).values())
    for rows in questions:
        _check_size(rows, question)
    return questions, table.shown(study.catalogue, question).rows


def read_answers(table: StudyTable, study: Study) -> list[Answer]:
    keys = list(zip(table.ids(PARTICIPANT), table.ids(QUESTION), strict=True))

    def question(row: int) -> str:
        return f"Question {quoted(keys[row][1])} of participant {quoted(keys[row][0])}"

    marks, (items, features), found = _marks(table), table.shown(study.catalogue, question), []
    content = [row.tobytes() for row in features]
    for key, rows in _grouped(keys).items():
        picked = [row for row in rows if marks[row]]
        if len(picked) > 1:
            rows = _once(rows, len(picked), lambda at: (marks[at], items[at] or content[at]))
            picked = [row for row in rows if marks[row]]
        if len(picked) != 1:
            numbers = [str(table.sheet.positions[row] + 1) for row in picked or rows]
            raise Invalid(
                "invalid_answer",
                f"{question(rows[0])} has {len(picked) or 'none'} of its alternatives chosen "
                f"(rows {listed(numbers, str)}). Exactly one needs a 1 in `chosen`.",
            )
        # One item cannot be rejected twice, so that is a row which was pasted twice.
        rows = sorted({(marks[at], items[at] or at): at for at in rows}.values())
        _check_size(rows, question)
        names, shown = [items[at] for at in rows], b"".join(content[at] for at in rows)
        found.append(Answer(*key, rows.index(picked[0]), names if all(names) else None, shown))
    return found


def _marks(table: StudyTable) -> list[int]:
    texts = table.ids(CHOSEN)
    for row, text in enumerate(texts):
        if text not in MARKS:
            where = table.where(row, CHOSEN)
            raise Invalid("invalid_answer", f"{where} is {quoted(text)}. Write 1 or 0.")
    return [MARKS[text] for text in texts]


def _grouped(keys: Iterable[Key]) -> dict[Key, list[int]]:
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return rows


def _once(rows: list[int], copies: int, content: Callable[[int], object]) -> list[int]:
    """One of the copies, if that is what these rows are. Else all of them."""
    alike = _grouped(map(content, rows)).values()
    if len(alike) < 2 or any(len(places) % copies for places in alike):
        return rows
    return sorted(rows[at] for places in alike for at in places[: len(places) // copies])


def _check_size(rows: Sequence[int], question: Callable[[int], str]) -> None:
    if not 2 <= len(rows) <= MOST_ALTERNATIVES:
        raise Invalid(
            "invalid_question",
            f"{question(rows[0])} needs a row for each of 2 to {MOST_ALTERNATIVES} alternatives, "
            f"and has {len(rows):,}.",
        )
