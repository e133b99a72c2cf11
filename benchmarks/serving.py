"""Requests a second, beside MLServer with its fastest settings. Takes the path of `mlserver`."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

from benchmarks.wrk import Call, load
from tests.service import Service, eventually, free_port, serve, table

COLUMNS = [f"x{at}" for at in range(20)]
ROUNDS = 3


def made_up(count: int, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(count, len(COLUMNS))).round(6), columns=COLUMNS)
    return rows.assign(y=np.sin(rows.x0) + rows.x1 * rows.x2 + rng.normal(0, 0.1, count))


def set_up(service: Service) -> dict[str, Any]:
    """Two sources, and `transferred`, which is built on the forest."""
    rows, models = (
        made_up(1000),
        {"ridge": Ridge(), "forest": RandomForestRegressor(random_state=0)},
    )
    for name, model in models.items():
        service.register(name, model.fit(rows[COLUMNS].to_numpy(), rows.y), features=COLUMNS)
    service.fit("transferred", "forest", made_up(50, seed=1).eval("y = 2 * y + x3"))
    return models


def predicting(service: Service, model: str, count: int) -> Call:
    request = {"model": model, "data": table(made_up(count, seed=2)[COLUMNS])}
    return Call(f"{service.base_url}/predict", json.dumps(request).encode())


def inferring(url: object, model: str, count: int, *, binary: bool) -> Call:
    rows, url = made_up(count, seed=2)[COLUMNS].to_numpy(), f"{url}/v2/models/{model}/infer"
    tensor = {"name": "x", "datatype": "FP64", "shape": rows.shape}
    if not binary:
        return Call(
            url, json.dumps({"inputs": [tensor | {"data": rows.ravel().tolist()}]}).encode()
        )
    inputs = [tensor | {"parameters": {"binary_data_size": rows.nbytes}}]
    head = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
    return Call(url, head + rows.tobytes(), (("Inference-Header-Content-Length", len(head)),))


@contextmanager
def peer(command: str, folder: Path, models: dict[str, Any]) -> Iterator[str]:
    settings = {"host": "127.0.0.1", "http_port": free_port(), "grpc_port": free_port()}
    settings |= {"parallel_workers": 0, "metrics_endpoint": None, "gzip_enabled": False}
    (folder / "settings.json").write_text(json.dumps(settings | {"debug": False}))
    for name, model in models.items():
        (folder / name).mkdir()
        joblib.dump(model, folder / name / "model.joblib")
        about = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel"}
        (folder / name / "model-settings.json").write_text(json.dumps(about))
    url = f"http://127.0.0.1:{settings['http_port']}"

    def is_ready() -> bool:
        with suppress(httpx.TransportError):
            return all(
                httpx.get(f"{url}/v2/models/{m}/ready", trust_env=False).is_success for m in models
            )
        return False

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([command, "start", folder], cwd=folder, **quiet) as process:
        try:
            eventually(is_ready)
            yield url
        finally:
            process.terminate()


def compare(title: str, ours: Call, theirs: Call, connections: int) -> None:
    rounds = [[load(call, connections).rate for call in (ours, theirs)] for _ in range(ROUNDS)]
    mine, other = sorted(rounds, key=lambda rates: rates[0] / rates[1])[ROUNDS // 2]
    print(f"{title}: {mine:.0f}/s to {other:.0f}/s, {mine / other:.1f} times", flush=True)


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as ours,
        tempfile.TemporaryDirectory() as theirs,
        serve(Path(ours)) as service,
        peer(sys.argv[1], Path(theirs), set_up(service)) as url,
    ):
        for model, other in {"ridge": "ridge", "forest": "forest", "transferred": "forest"}.items():
            for count, connections in (1, 4), (1000, 1):
                plain = inferring(url, other, count, binary=False)
                compare(
                    f"{model}, {count} rows", predicting(service, model, count), plain, connections
                )
            binary = inferring(service.base_url, model, count, binary=True)
            compare(f"{model}, {count} rows in binary", binary, plain, connections)


if __name__ == "__main__":
    main()
