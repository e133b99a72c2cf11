"""Small requests that unpack to a great deal or never end, sent to an API with little memory."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper

from app.tables.json_text import has_more_containers
from tests.service import FEATURES, measurements, ok, problem, serve
from tests.sources.graphs import graph

ROWS = measurements()[FEATURES]
SPARE_BYTES = 1_500_000_000


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    limits = {"max_unpacked_mb": 100, "max_graph_seconds": 0.5, "max_compile_seconds": 8}
    with serve(tmp_path_factory.mktemp("bombs"), "--no-worker", **limits) as service:
        service.register_callable("wave", "wave")
        service.post_file("/predict/table", parquet(), model="wave").raise_for_status()
        process = psutil.Process(service.process.pid)
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + SPARE_BYTES,) * 2)
        service.timeout = 30
        yield service
        ok(service.ask("wave", ROWS))


def many(item, count):
    return b"[%b]" % b",".join([item] * count)


JSON = {
    "deep": (lambda: b"[" * 50_000 + b"]" * 50_000, 422, "invalid_json"),
    "deeper": (lambda: b"[" * 30_000_000, 422, "too_many_rows"),
    "empty rows": (lambda: many(b"{}", 30_000_000), 422, "too_many_rows"),
    "keys left out": (
        lambda: json.dumps([dict.fromkeys([*"abc", *range(4000)], 1), *[{}] * 99_000]).encode(),
        422,
        "table_too_large",
    ),
    "bad names": (lambda: b'[[1,2,3]], "features": ' + many(b"0", 10_000_000), 413, "too_large"),
    "bad columns": (lambda: b'{"rows": [], "columns": %b}' % many(b"0", 10**7), 413, "too_large"),
}


@pytest.mark.parametrize(("data", "status", "code"), JSON.values(), ids=JSON)
def test_json(tight, data, status, code):
    problem(tight.post("/predict", content=b'{"model":"wave","data":%b}' % data()), status, code)


def test_a_forms_field(tight):
    files = {"file": "a,b,c\n1,2,3", "features": many(b"[]", 20_000_000)}
    problem(tight.post("/predict", data={"model": "wave"}, files=files), 413, "too_large")


@given(
    st.recursive(
        st.text('[{"\\a'), lambda inner: st.lists(inner) | st.dictionaries(st.text('["\\'), inner)
    )
)
def test_brackets_within_text_are_not_counted(value):
    def count(one):
        parts = one.values() if isinstance(one, dict) else one
        return 0 if isinstance(one, str) else 1 + sum(map(count, parts))

    body = json.dumps([value]).encode()
    assert has_more_containers(body, count(value))
    assert not has_more_containers(body, count(value) + 1)


def parquet(count=2, **columns):
    file, table = io.BytesIO(), pa.table(dict.fromkeys(FEATURES, np.ones(count)) | columns)
    pq.write_table(table, file, compression="zstd")
    return file.getvalue()


def workbook(cells):
    plain, file = io.BytesIO(), io.BytesIO()
    ROWS.to_excel(plain, index=False, engine="openpyxl")
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", cells + b"</sheetData>"))
    return file.getvalue()


def repeated_text():
    return pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int32), ["x" * 1_000_000])


def long_lists():
    return pa.ListArray.from_arrays([0, 10**7, 2 * 10**7], np.zeros(2 * 10**7, np.int8))


FILES = {
    "blank lines": (lambda: b"a,b,c" + b"\n" * 50_000_000 + b"1,2,3", "too_many_rows"),
    "separators": (lambda: b"a,b,c" + b"," * 50_000_000, "too_many_columns"),
    "parquet rows": (lambda: parquet(2_000_000), "too_many_rows"),
    "parquet text": (lambda: parquet(20_000, note=repeated_text()), "table_too_large"),
    "parquet lists": (lambda: parquet(note=long_lists()), "table_too_large"),
    "xlsx far cell": (
        lambda: workbook(b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'),
        "table_too_large",
    ),
    "xlsx long cell": (
        lambda: workbook(b'<row><c t="str"><v>%b</v></c></row>' % (b"x" * 150_000_000)),
        "table_too_large",
    ),
}


@pytest.mark.parametrize(("file", "code"), FILES.values(), ids=FILES)
def test_tables(tight, file, code):
    problem(tight.post_file("/predict/table", file(), model="wave"), 422, code)


# Each does as much work as its row's value says, which is little in the upload's trial.
SIZED = "(float[1, 1] x) => (float[1, 1] y)"
START = "f = Reshape(x, one) n = Cast<to = 7>(f) zeros = ConstantOfShape(n)"
SCAN = """Scan<num_scan_inputs = 1, body = step (float[1, 1] s, float z) => (float[1, 1] t) {
    wide = Expand(s, size) t = ReduceMax(wide)
}>(x, zeros)"""
WEIGHTS = "int64[1] one = {1}, int64[2] size = {1000, 1000}"
GRAPHS = {
    "memory": (f"{START} s = ReduceSum(zeros) y = Add(x, s)", 1e9, "model_too_large"),
    "time": (f"{START} y = {SCAN}", 1e7, "time_limit"),
}


@pytest.mark.parametrize(("body", "value", "code"), GRAPHS.values(), ids=GRAPHS)
def test_a_graph_whose_work_depends_on_its_row(tight, name, body, value, code):
    ok(tight.upload(name, graph(SIZED, body, WEIGHTS).SerializeToString(), features="x"), 201)
    assert "TAURHO_MAX_" in problem(tight.ask(name, pd.DataFrame({"x": [value]})), 422, code)
    assert tight.predict(name, pd.DataFrame({"x": [3]})) == [3]


def test_a_graph_that_never_ends_or_hides_its_size(tight):
    endless = graph(
        SIZED,
        """y = Loop<body = step (int64 i, bool on, float[1, 1] s) => (bool again, float[1, 1] t) {
            again = Identity(on) t = Identity(s)
        }>(, yes, x)""",
        "bool yes = {1}",
    )
    sparse = graph(SIZED, "s = ReduceSum(w) y = Add(x, s)")
    values, places = helper.make_tensor("w", 1, [1], [1]), helper.make_tensor("i", 7, [1], [0])
    sparse.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [10**9]))
    for model, cause in (endless, "Loop"), (sparse, "sparse"):
        reply = tight.upload("never", model.SerializeToString())
        assert cause in problem(reply, 422, "unsupported_model")
