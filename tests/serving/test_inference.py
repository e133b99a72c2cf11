import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.service import FEATURES, KEY, measurements, ok
from tests.sources import zoo

ROWS = measurements(300, seed=3)[FEATURES]
HEADERS = {"Authorization": f"Bearer {KEY}"}
KSERVE = Path(__file__).parents[2] / ".venv/kserve/bin/python"


@pytest.fixture(scope="module")
def lab(service):
    service.fit("oip", "partner", measurements())
    ok(service.put("/models/oip/aliases/live", json={"version": 1}))
    return ok(service.ask("oip", ROWS, interval=0.8, explain=True))


@pytest.fixture
def client(service):
    with triton.InferenceServerClient(service.base_url.netloc.decode()) as client:
        yield client


def tensor(name, values, binary=True):
    made = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return made.set_data_from_numpy(np.ascontiguousarray(values), binary)


def test_tritonclient_reads_health_and_metadata(client, lab):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.get_server_metadata(HEADERS)["extensions"] == ["binary_tensor_data"]
    assert client.is_model_ready("oip", "1", HEADERS)
    assert not client.is_model_ready("oip", "2", HEADERS)
    about = client.get_model_metadata("oip@live", headers=HEADERS)
    assert (about["versions"], about["inputs"][0]["shape"]) == (["1"], [-1, 3])


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(("model", "version"), [("oip", ""), ("oip@live", ""), ("oip", "live")])
def test_tritonclient_gets_what_predict_gives(client, lab, binary, model, version):
    inputs = [tensor("x", ROWS.to_numpy(), binary)]
    reply = client.infer(model, inputs, version, request_id="r1", headers=HEADERS)
    assert reply.as_numpy("predictions")[:, 0].tolist() == lab["predictions"]
    assert [reply.get_response()[key] for key in ("model_version", "id")] == ["1", "r1"]
    names = "lower", "upper", "outside", "source"
    outputs = [triton.InferRequestedOutput(name, binary) for name in names]
    options = {"outputs": outputs, "parameters": {"interval": "0.8"}, "headers": HEADERS}
    reply = client.infer(model, inputs, version, **options)
    assert all(reply.as_numpy(name)[:, 0].tolist() == lab[name] for name in names)


@pytest.mark.parametrize("binary", [True, False])
def test_columns_of_any_type_go_by_name(service, client, name, binary):
    model, new = zoo.fitted("one dropped")
    service.register(name, model)
    new = new.astype({"a": "float32", "solvent": object})
    inputs = [tensor(column, new[column].to_numpy(), binary) for column in reversed(new.columns)]
    found = client.infer(name, inputs, headers=HEADERS).as_numpy("predictions")
    assert found[:, 0] == pytest.approx(model.predict(new.astype({"a": float})))
    about = client.get_model_metadata(name, headers=HEADERS)
    assert {"name": "solvent", "datatype": "BYTES", "shape": [-1, 1]} in about["inputs"]


def test_tritonclient_is_told_what_went_wrong(client, lab):
    inputs = [tensor("x", ROWS.to_numpy()[:, :2])]
    for model, headers, cause in (
        ("oip", HEADERS, "takes 3"),
        ("no", HEADERS, "no model"),
        ("oip", {}, "KEY"),
    ):
        with pytest.raises(InferenceServerException, match=cause):
            client.infer(model, inputs, headers=headers)


@pytest.mark.skipif(not KSERVE.exists(), reason="KServe's client is not installed: make kserve")
def test_kserves_client_gets_what_predict_gives(service, lab):
    script, rows = Path(__file__).with_name("kserve_client.py"), ROWS.to_numpy().tolist()
    argv = [KSERVE, script, str(service.base_url), KEY, "oip@live", json.dumps(rows)]
    found = json.loads(subprocess.check_output(argv).splitlines()[-1])
    assert found == {"ready": [True] * 4, "answers": [lab["predictions"]] * 3}


X = {"name": "x", "datatype": "FP64", "shape": [1, 3]}


@pytest.mark.parametrize(
    ("call", "binary", "cause"),
    [
        ({"inputs": []}, b"", "`inputs`"),
        ({"inputs": [X]}, b"", "no `data`"),
        ({"inputs": [X | {"data": [1, 2]}]}, b"", "2 values"),
        ({"inputs": [X | {"data": [1, True, 3]}]}, b"", "True is not a number"),
        ({"inputs": [X | {"data": [1, "2", 3]}]}, b"", "'2' is not a number"),
        ({"inputs": [X | {"data": [[1, 2], [3]]}]}, b"", "different lengths"),
        ({"inputs": [X | {"data": [1, 2, 3], "datatype": "FP9"}]}, b"", "datatype"),
        ({"inputs": [X | {"data": [1, 2, 3]}] * 2}, b"", "one of several"),
        ({"inputs": [X | {"data": [1, 2, 3]}], "outputs": [{"name": "z"}]}, b"", "no output 'z'"),
        ({"inputs": [X | {"parameters": {"binary_data_size": 24}}]}, bytes(9), "fewer bytes"),
        ({"inputs": [X | {"parameters": {"binary_data_size": 9}}]}, bytes(9), "no whole values"),
        (
            {"inputs": [X | {"parameters": {"binary_data_size": 5}, "datatype": "BYTES"}]},
            b"\xff" * 5,
            "BYTES",
        ),
    ],
)
def test_an_error_has_the_protocols_shape(service, lab, call, binary, cause):
    head = json.dumps(call).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    reply = ok(service.post("/v2/models/oip/infer", content=head + binary, headers=headers), 400)
    assert list(reply) == ["error"]
    assert cause in reply["error"]
