"""The quick and the piecewise ways to read must give what the plain one does."""

import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_core import to_json

from app.settings import Settings
from app.tables import csv_file
from app.tables.json_text import parse, parse_numbers
from app.tables.sheet import Markers
from tests.tables.reading import frame_of

CELLS = (
    st.floats(-1e9, 1e9) | st.integers(-9, 2**54) | st.sampled_from([None, True, "2", [1], [], {}])
)


@given(st.lists(st.lists(CELLS, max_size=3) | CELLS, max_size=4), st.text("[]a\\", max_size=3))
def test_json_is_read_as_a_matrix_only_if_it_is_one(rows, name):
    body = {"data": {"columns": [name], "rows": rows}}
    found = parse_numbers(json.dumps(body).encode())
    if found is not None:
        assert json.loads(to_json(found, fallback=np.ndarray.tolist)) == body
        assert "true" not in json.dumps(rows)


@given(st.lists(st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=2), min_size=1))
def test_a_matrix_in_json_is_read_to_the_last_bit(rows):
    assert parse_numbers(json.dumps({"data": rows}).encode())["data"].tolist() == rows


ROWS = st.lists(
    st.integers(0, 9) | st.sampled_from([0.5, None, "a", "],[", '"}, {']), min_size=2, max_size=2
)


@given(
    st.lists(ROWS, min_size=5, max_size=40),
    st.integers(20, 60),
    st.integers(0, 3),
    st.sampled_from([None, 1]),
)
def test_json_in_pieces_is_the_json(rows, size, form, indent):
    body = [
        {"data": rows, "target": rows},
        {"data": {"rows": rows, "columns": ["a", "b"]}},
        {"data": [dict(zip("ab", row, strict=True)) for row in rows]},
        {"inputs": [{"data": [row[at] for row in rows]} for at in (0, 1)]},
    ][form]
    text = json.dumps(body, indent=indent).encode()
    assert json.loads(to_json(parse(text, size), fallback=np.ndarray.tolist)) == body
    with pytest.raises(ValueError, match="line"):
        parse(text[:-1], size)


NOTES = st.sampled_from(["", "x", '5" pipe', '"a\nb"', '"a,""\n"""', '""', "é"])


@given(
    st.lists(st.none() | NOTES, min_size=1, max_size=12),
    st.integers(1, 30),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_file_in_pieces_is_the_file(notes, size, end):
    lines = ["" if note is None else f"{at},{note},z" for at, note in enumerate([*notes, ""])]
    content = end.join(["a,note,b", *lines]).encode()

    def read(in_parts):
        sheet = csv_file.CsvSheet(io.BytesIO(content), ["a"], Settings())
        parts = sheet.parts([0], size) if in_parts else [sheet]
        return [
            row for p in parts for row in zip(p.positions, p.cells()[1].to_pylist(), strict=True)
        ]

    assert read(True) == read(False)


@pytest.mark.parametrize(
    ("text", "expected", "has_comma"),
    [
        ("a;b\n" + "1;2\n" * 9 + "1.5;2\n", [1] * 9 + [1.5], False),
        ("a\tb\n" + "1,125\t2\n" * 9 + "1,5\t2\n", [1.125] * 9 + [1.5], True),
        ("a;price\n1;2.5\n", [1], False),
        ("a\n" + "1\n\n\n" * 9 + "2\n\n", [1, np.nan, np.nan] * 9 + [2], False),
    ],
)
def test_parts_are_read_and_written_as_one_file(text, expected, has_comma):
    sheet = csv_file.CsvSheet(io.BytesIO(text.encode()), ["a"], Settings())
    parts = [(part.numbers([0], Markers()), part.style) for part in sheet.parts([0], 8)]
    assert np.array_equal(np.vstack([p[0] for p in parts]).ravel(), expected, equal_nan=True)
    assert {style.decimal_comma for _, style in parts} == {has_comma}


def test_the_encoding_is_found_far_down_a_file():
    content = ("a,k\n" + "1,x\n" * 300_000 + "2,é\n").encode("cp1252")
    assert len(frame_of(content, ["a"]).values) == 300_001


@pytest.mark.parametrize("rename", [{"a\0": "b"}, {"a": "b", "a\0c": "d"}])
def test_a_key_with_a_nul_keeps_its_own_value(rename):
    body = json.dumps({"rename": rename, "data": [[1.5]] * 1000}).encode()
    assert parse(body)["rename"] == rename
