"""The time of a /predict call, beside parsing and predicting in scikit-learn with no service."""

import io
import json
import statistics
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.cases import generated
from tests.service import Service, serve, table

CALLS = (("JSON", 1), ("JSON", 1000), ("JSON", 100_000), ("CSV", 1000), ("CSV", 100_000))


def seconds(call: Callable[[], object], rows: int) -> float:
    return statistics.median(timeit.repeat(call, number=1, repeat=max(5, 200 // rows)))


def compare(service: Service, name: str, model: Any, form: str, rows: pd.DataFrame) -> None:
    as_json = json.dumps({"model": name, "data": table(rows)}).encode()
    as_csv = rows.to_csv(index=False).encode()

    def ours() -> None:
        body: dict[str, Any] = {"data": {"model": name}, "files": {"file": as_csv}}
        reply = service.post("/predict", **(body if form == "CSV" else {"content": as_json}))
        reply.raise_for_status()

    def plain() -> None:
        if form == "CSV":
            values = pd.read_csv(io.BytesIO(as_csv)).to_numpy()
        else:
            values = json.loads(as_json)["data"]["rows"]
        json.dumps(model.predict(values).tolist())

    served, floor = seconds(ours, len(rows)), seconds(plain, len(rows))
    print(
        f"{name}, {form}, {len(rows)} rows: {served * 1000:.1f} ms, {served / floor:.2f} of plain"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder)) as service:
        for case in generated(100_000, 20):
            model = case.fit_source()
            service.register(case.name, model, features=case.features)
            for form, count in CALLS:
                compare(service, case.name, model, form, case.train[case.features][:count].round(6))


if __name__ == "__main__":
    main()
