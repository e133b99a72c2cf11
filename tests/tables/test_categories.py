import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import Invalid
from app.tables.categories import holds_numbers
from app.tables.columns import Column, Projection, merged
from app.tables.sheet import Markers
from tests.tables.reading import frame_of, xlsx


def category(*known, **fields):
    return Column(name="k", type="category", categories=list(known), **fields)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "2", "2.7o", "4"], True),
        (["<0.05"] * 9 + ["0.3"], True),
        (["n.d."] * 9 + ["0.3", "0.4"], True),
        (["12 mg", "15 mg"], True),
        (["1,200", "4.1 ± 0.2", "5%"], True),
        (["", "NA"], True),
        (["water", "1-butanol", "2-propanol"], False),
        (["A", "B", "C", "1"], False),
        (["True", "False", ""], False),
    ],
)
def test_numbers_with_slips_are_told_from_categories(cells, expected):
    texts, rows = np.unique(cells, return_inverse=True)
    assert holds_numbers(texts.tolist(), rows, Markers()) == expected


@pytest.mark.parametrize(
    ("known", "cells"),
    [
        (["Na", "None", "NA"], ["Na", " None ", "NA", None]),
        (["007", "8", "9.5"], [7, 8.0, 9.5, None]),
        (["False", "True"], [False, True, None]),
    ],
)
def test_every_form_gives_the_same_categories(known, cells):
    rows = pd.DataFrame({"k": pd.Series(cells, dtype=object), "y": 1})
    book = xlsx(data=[["k", "y"], *rows.to_numpy().tolist()])
    for table in (
        rows.to_dict("records"),
        rows.to_csv(),
        rows.to_csv(sep=";").replace("9.5", "9,5"),
        rows.to_parquet(row_group_size=2),
        book,
    ):
        found = frame_of(table, [category(*known, takes_missing=True)]).accepted()
        assert np.array_equal(found[:, 0], [*range(len(known)), np.nan], equal_nan=True)


def test_spellings_of_one_word_are_one_category_and_symbols_are_not():
    cells = ["Water", "water.", "WATER", "low", "LOW", "Co", "CO", "c1ccccc1", "C1CCCCC1"]
    table = frame_of([{"k": cell} for cell in cells], [category(takes_others=True)])
    assert table.values[:, 0].tolist() == [0, 0, 0, 1, 1, 2, 3, 4, 5]
    table = frame_of([{"k": cell} for cell in cells[:4]], [category("Low", "water", "WATER")])
    assert table.values[:, 0].tolist() == [3, 4, 2, 0]


def test_quotes_after_a_space_are_no_part_of_a_category():
    assert frame_of('"a", "k"\n1, "oil"\n', [category("oil")]).accepted().tolist() == [[0]]


def test_case_tells_categories_apart_and_the_likely_one_is_suggested():
    with pytest.raises(Invalid, match=r"Row 2, column 'k'.* 'CO'\. Did you mean 'Co'"):
        frame_of("k\nFe\nCO\n", [category("Co", "Fe")]).accepted()


NAMES = st.lists(st.sampled_from("abcde"), unique=True)


@given(NAMES, NAMES, st.booleans(), st.booleans(), st.sampled_from("abcdef"))
def test_a_merged_column_takes_what_both_take_and_tells_each_the_same(one, two, open1, open2, cell):
    columns = category(*one, takes_others=open1), category(*two, takes_others=open2)
    both = merged(columns)
    table = frame_of([{"k": cell}], both)
    if not all(column.takes_others or cell in column.categories for column in columns):
        with pytest.raises(Invalid):
            table.accepted()
        return
    for column in columns:
        expected = frame_of([{"k": cell}], [column]).values
        assert Projection(both, [column])(table.accepted()) == expected
