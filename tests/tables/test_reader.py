import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import Invalid
from app.tables.json_rows import NamedRows
from app.tables.suspects import refuse_totals
from tests.tables.reading import frame_of, xls, xlsx

WANTED = ["T (°C)", "y"]
CLEAN = "id,T (°C),y\ns1,20.5,-1\ns2,1e-3,2.25\n"
VALUES = [[20.5, -1], [0.001, 2.25]]
CELLS = [["id", *WANTED], ["s1", *VALUES[0]], ["s2", *VALUES[1]]]
FRAME = pd.DataFrame(CELLS[1:], columns=CELLS[0])


def read(table, wanted=WANTED):
    return frame_of(table, wanted).values


SAVED = {
    **{name: CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Run 7, März\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\ns2", "\n\n,,\n  \ns2") + ",\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "separators after the rows only": CLEAN.replace("\n", ",,\n").replace("y,,", "y"),
    "separators after the header only": CLEAN.replace("y", "y,,"),
    "saved again with commas": CLEAN.replace(",", ";").replace("\n", ";;,,\n") + ";;;;,,,\n",
    "header as a comment": "# Run 7\n# T (°C),y\n20.5,-1\n1e-3,2.25\n",
    "line break in a header": CLEAN.replace("T (°C)", '"T\n (°C)"'),
    "xlsx": xlsx(notes=[["y"], [1]], data=CELLS),
    "xlsx with a title": xlsx(data=[[], [None, "Run 7"], [], *([None, *row] for row in CELLS)]),
    "xlsx with numbers as text": xlsx(data=[list(map(str, row)) for row in CELLS]),
    "xls": xls(CELLS),
    "parquet": FRAME.to_parquet(),
    "parquet in float32": FRAME.astype({"T (°C)": "float32"}).to_parquet(),
    "parquet in groups": FRAME.set_index("id").to_parquet(row_group_size=1),
    "parquet of text": FRAME.astype(str).to_parquet(row_group_size=1),
    "spaces": CLEAN.replace(",", " , "),
    "another case": CLEAN.replace("y", "Y"),
    "unnamed index": CLEAN.replace("id", ""),
    "quotes": CLEAN.replace("s1", '"one, and\n""two"""').replace("20.5", '"20.5"'),
    "typeset minus": CLEAN.replace("-1", "\N{MINUS SIGN}1"),
    "named": NamedRows(columns=["y", "id", "T (°C)"], rows=[[-1, "s1", 20.5], [2.25, [], 1e-3]]),
    "objects": [{"y": -1, "T (°C)": 20.5}, {"T (°C)": 1e-3, "y": 2.25, "id": True}],
    "bare": VALUES,
}


@pytest.mark.parametrize("table", SAVED.values(), ids=SAVED)
def test_every_form_gives_the_same_numbers(table):
    assert read(table).tolist() == VALUES


@pytest.mark.parametrize("blank", ["", " ", "NA", "n/a", "NaN", "#N/A", "null"])
def test_blank_cells_are_missing(blank):
    assert np.isnan(read(CLEAN.replace("2.25", blank))).tolist() == [[False, False], [False, True]]


def test_the_users_own_marks_are_missing_in_every_form():
    rows = pd.DataFrame({"a": ["n.d.", 1.5, "NA"], "b": [-200.0, 2, None]})
    forms = rows.to_csv(sep=";", decimal=",").replace("1.5", "1,5"), rows.to_dict("records")
    for table in (
        *forms,
        xlsx(data=[["a", "b"], *rows.astype(object).fillna("").to_numpy().tolist(), [0, 0]]),
    ):
        values = frame_of(table, ["a", "b"], missing=["N.D.", "-200"]).values[:3]
        assert np.array_equal(values, [[np.nan] * 2, [1.5, 2], [np.nan] * 2], equal_nan=True)


def test_a_column_of_truth_values_is_ones_and_zeros():
    rows = pd.DataFrame({"a": [True, False], "b": 1})
    for table in rows.to_csv(), rows.to_parquet(), xlsx(data=[["a"], [True], [False]]):
        assert read(table, ["a"]).tolist() == [[1], [0]]


def test_a_worksheet_can_be_picked():
    def hide(book):
        book["Old"].sheet_state = "hidden"

    book = xlsx(hide, Old=[[1100], [1]], New=[[1100], [2]])
    assert [frame_of(book, ["1100"], sheet=s).values.item() for s in (None, "old")] == [2, 1]
    with pytest.raises(Invalid, match="'Old', 'New'"):
        frame_of(book, ["1100"], sheet="Next")
    with pytest.raises(Invalid, match="not a workbook"):
        frame_of(CLEAN, WANTED, sheet="Old")


def test_a_file_that_unpacks_past_the_limit_is_refused():
    far, farther = (
        xlsx(lambda book, at=at: book["data"].cell(1_000_000, at, 1), data=CELLS)
        for at in (90, 16_000)
    )
    zeros = pd.DataFrame(np.zeros((200_000, 2)), columns=WANTED).to_parquet()
    for table, limit in (far, 200), (farther, 200), (zeros, 1):
        with pytest.raises(Invalid, match="TAURHO_MAX_UNPACKED_MB"):
            frame_of(table, WANTED, max_unpacked_mb=limit)


def test_a_gap_in_a_single_column_keeps_its_place():
    assert np.isnan(read('a\n1\n\n""\n2\n\n', ["a"])[:, 0]).tolist() == [False, True, True, False]


@pytest.mark.parametrize("size", [1e-12, 1, 1e12])
def test_a_row_of_totals_is_told_from_measurements(size):
    def check(*parts):
        refuse_totals(frame_of((size * np.vstack(parts)).tolist(), WANTED))

    rows = np.random.default_rng(0).uniform(1, 2, (9, 2))
    rows[3, 1] = np.nan
    check(rows)
    check(np.outer(2 ** np.arange(12), [1, 3]))
    for summary in [np.nansum(rows, 0).round(1)], [np.nansum(rows, 0), np.nanmean(rows, 0)]:
        with pytest.raises(Invalid, match="Row 10 is the sum"):
            check(rows, summary)


def test_case_counts_where_it_tells_columns_apart():
    assert read("t,T\n1,2\n", ["T", "t"]).tolist() == [[2, 1]]
    with pytest.raises(Invalid, match="no column 't'"):
        read("T\n1\n", ["T", "t"])


REFUSED = [
    ("", "empty_table", "no rows"),
    ("id,T (°C),y", "empty_table", "no rows"),
    ("id,T (°C),y\n\n,,\n", "empty_table", "no rows"),
    ([], "empty_table", "no rows"),
    (b"PK\x03\x04\x00\x00", "unreadable_table", "Save it as CSV"),
    (CLEAN.replace(",y", ",z"), "missing_column", "no column 'y'"),
    (CLEAN.replace("id", "y"), "duplicate_column", "2 columns named 'y'"),
    (CLEAN.replace("2.25", "<0.05"), "not_a_number", "Row 2, column 'y': '<0.05'"),
    (CLEAN.replace("2.25", '"2,25"'), "not_a_number", "Row 2, column 'y': '2,25'"),
    (CLEAN.replace("2.25", "2,25"), "ragged_table", "Row 2 has 4 values"),
    (CLEAN.replace("s2,", ""), "ragged_table", "Row 2 has 2 values"),
    ("T (°C);y\n1,5;1.200\n", "ambiguous_number", "row 1, column 'y' is '1.200'"),
    ("T (°C);y\n15;1.200\n", "ambiguous_number", "thousands"),
    ("T (°C)\ty\n15\t1,200\n", "ambiguous_number", "thousands"),
    ('T (°C),y,n\n1,2,"5 inch\n3,4,x\n', "unreadable_table", "Row 1, column 'n' opens a quote"),
    ('T (°C),n,y\n1,",2\n3,",4\n', "unreadable_table", "Row 1, column 'n' opens a quote"),
    (CLEAN.replace("\ns2", "\n\n,,\ns2").replace("2.25", "x"), "not_a_number", "Row 4, column 'y'"),
    (CLEAN.replace("2.25", "2,25,"), "ragged_table", "Row 2 has 5 values"),
    ("T (°C),y\n20,5,1\n21,5,2\n", "ragged_table", "Row 1 has 3 values"),
    (CLEAN.replace("2.25", "TRUE"), "not_a_number", "Write 1 or 0"),
    (CLEAN.replace("T (°C)", "T (C)"), "missing_column", "Did you mean 'T (C)' for 'T (°C)'"),
    (xlsx(data=[*CELLS, ["s3", 1, "#DIV/0!"]]), "not_a_number", "Row 3, column 'y': '#DIV/0!'"),
    (xlsx(May=CELLS, June=CELLS), "ambiguous_sheet", "'May', 'June'"),
    (xlsx(), "empty_table", "no rows"),
    (xlsx(data=CELLS)[:900], "unreadable_table", "damaged"),
    (xls(CELLS)[:900], "unreadable_table", "damaged"),
    (FRAME.to_parquet()[:-9], "unreadable_table", "Parquet"),
    (FRAME.assign(y=[[1], [2]]).to_parquet(), "unreadable_table", "'y' holds lists"),
    (FRAME.assign(y=pd.Timestamp(0)).to_parquet(), "not_a_number", "Row 1, column 'y'"),
    (FRAME.assign(y=pd.Timedelta(hours=1)).to_parquet(), "not_a_number", "'1:00:00'"),
    (FRAME.assign(y=pd.Period("2020")).to_parquet(), "unreadable_table", "'y' holds periods"),
    ("T (°C),y,note\n1,20,5,\n2,21,6,\n", "ragged_table", "Row 1 has 4 values"),
    ([[1, 2], [3]], "ragged_table", "Row 2 has 1 values, but the model takes 2"),
    ([[1, "2"]], "not_a_number", "Row 1, column 'y'"),
    ([[1, True]], "not_a_number", "True"),
    ([[1, [2]]], "not_a_number", "[2]"),
    ([[1, 10**400]], "not_finite", "too large"),
]


@pytest.mark.parametrize(("table", "code", "cause"), REFUSED, ids=[row[2] for row in REFUSED])
def test_a_bad_table_is_refused_with_its_cause(table, code, cause):
    with pytest.raises(Invalid) as refusal:
        read(table)
    assert refusal.value.code == code
    assert cause in refusal.value.detail


@given(
    names=st.lists(
        st.text('abΔµ°温 ,;"', min_size=1, max_size=6).map("x{}x".format),
        min_size=2,
        max_size=4,
        unique=True,
    ),
    numbers=st.lists(st.floats(allow_nan=False), min_size=4, max_size=4),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_is_written_is_read_back_to_the_last_bit(names, numbers, separator, encoding):
    rows = [numbers[: len(names)], [0.5] * len(names)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([names, *rows])
    assert read(text.getvalue().encode(encoding), names).tolist() == rows


@given(st.binary(max_size=40) | st.text('12.,;e-+"\n\r\t xinf\u0661', max_size=30).map(str.encode))
def test_any_body_gives_numbers_or_a_refusal(body):
    for header in b"", b"a,b\n", b"a;b\n":
        try:
            assert read(header + body, ["a", "b"]).shape[1] == 2
        except Invalid:
            continue
