import csv
import io
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tests.service import measurements, ok, problem
from tests.tables.reading import xlsx

ROWS = measurements(30, seed=5).assign(id="007")
ROWS.loc[2, "a"], ROWS.loc[3, "b"] = 50, np.nan
TEXTS = [
    "=1+1",
    "+SUM(A1)",
    "-2+3",
    "@x",
    " =1",
    "\t=1",
    'a,"b"\n=c',
    "x;=1",
    "http://a.b",
    "1e400",
]
MARKED = ["'\t'=1", 'a,"b"\n\'=c', "x;'=1"]


@pytest.fixture(scope="module")
def lab(service):
    service.fit("batch", "partner", measurements())
    return ok(service.ask("batch", ROWS, interval=0.9))


def scored(service, file, model="batch", **fields):
    reply = service.post_file("/predict/table", file, model=model, **fields)
    assert reply.status_code == 200, reply.text
    return reply


@pytest.mark.parametrize("form", ["csv", "xlsx"])
@pytest.mark.parametrize("save", ["csv", "xlsx", "parquet"])
def test_the_table_comes_back_with_predictions(service, lab, save, form):
    file = {
        "csv": "A title\n" + ROWS.to_csv(index=False),
        "xlsx": xlsx(data=[list(ROWS), *ROWS.astype(object).fillna("").to_numpy().tolist()]),
        "parquet": ROWS.to_parquet(),
    }[save]
    reply = scored(service, file, format=form)
    assert reply.headers["taurho-model"] == "batch:1"
    read = pd.read_csv if form == "csv" else partial(pd.read_excel, engine="openpyxl")
    found = read(io.BytesIO(reply.content), dtype={"id": str})
    pd.testing.assert_frame_equal(found[list(ROWS)], ROWS)
    assert list(found)[len(ROWS.columns) :] == [
        "prediction",
        "lower",
        "upper",
        "outside",
        "imputed",
        "model",
    ]
    for name in "predictions", "lower", "upper", "outside", "imputed":
        assert found[name.removesuffix("s")].tolist() == pytest.approx(lab[name])


def test_a_file_comes_back_in_its_own_style(service, lab):
    file = ROWS.assign(id="Größe", prediction=1).to_csv(sep=";", decimal=",", index=False)
    content = scored(service, file.encode("cp1252")).content
    assert content.startswith(b"\xef\xbb\xbf")
    found = pd.read_csv(io.BytesIO(content), sep=";", decimal=",")
    assert found.prediction_2.tolist() == pytest.approx(lab["predictions"])
    assert set(found.id) == {"Größe"}
    book = openpyxl.load_workbook(io.BytesIO(scored(service, file, format="xlsx").content))
    assert book.active["A2"].value == pytest.approx(ROWS.a[0])


def test_text_stays_text(service, lab):
    file = ROWS[: len(TEXTS)].assign(**{"=note": TEXTS}).to_csv(index=False)
    rows = list(csv.reader(io.StringIO(scored(service, file).text, newline="")))
    assert [row[5] for row in rows] == [
        "'=note",
        *(f"'{text}" for text in TEXTS[:5]),
        *MARKED,
        *TEXTS[8:],
    ]
    assert [float(row[0]) for row in rows[1:]] == ROWS.a[: len(TEXTS)].tolist()
    sheet = openpyxl.load_workbook(io.BytesIO(scored(service, file, format="xlsx").content)).active
    assert [(c.value, c.data_type, c.hyperlink) for c in sheet["F"]] == [
        (text, "s", None) for text in ["=note", *TEXTS]
    ]


def test_codes_are_not_made_numbers(service, partner, name):
    service.register(f"{name}.2", partner)
    codes = ["1.10", "1E5", "0E12", "20240101123456.123456", "1234567890123456", "1.234", "nan"]
    file = "a\tb\tc\tid\n" + "".join(f"1.50\t2\t3\t{code}\n" for code in [*codes, "1.1", "12"])
    content = scored(service, file, f"{name}.2", format="xlsx").content
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    assert [cell.value for cell in sheet["D"]] == ["id", *codes, 1.1, 12]
    assert sheet["A2"].value == 1.5
    assert f";{name}.2:1" in scored(service, "a;b;c\n1,5;2;3", f"{name}.2").text


def test_parquets_other_columns_come_back_readable(service, lab):
    rows = ROWS[:2].assign(wait=pd.Timedelta(hours=1), raw=[b"\xff"] * 2, tags=[[1, 2], None])
    file = rows.set_axis(pd.RangeIndex(101, 103, name="sample")).to_parquet()
    found = pd.read_csv(io.BytesIO(scored(service, file).content))
    assert found.loc[0, ["sample", "wait", "tags"]].tolist() == [101, "1:00:00", "[1, 2]"]


def test_a_long_file_goes_through_in_parts_and_a_late_fault_is_still_refused(service, partner):
    rows = measurements(60_000).assign(note='two\n"lines"')
    file = rows.to_csv(index=False)
    found = pd.read_csv(io.BytesIO(scored(service, file, "partner").content))
    assert found.prediction.to_numpy() == pytest.approx(partner.predict(rows[["a", "b", "c"]]))
    assert set(found.note) == set(rows.note)
    reply = service.post_file("/predict/table", file + "1,x,3,4,5\n", model="partner")
    assert "Row 60001, column 'b'" in problem(reply, 422, "not_a_number")


def test_a_bad_request_is_refused(service, lab):
    problem(service.post("/predict/table", json={"model": "batch"}), 422, "invalid_request")
    problem(service.post_file("/predict/table", "a,b,c\n", model="batch"), 422, "empty_table")
    reply = service.post_file(
        "/predict/table", f"a,b,c,n\n1,2,3,{'x' * 40_000}", model="batch", format="xlsx"
    )
    problem(reply, 422, "too_large_for_xlsx")
