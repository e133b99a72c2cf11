"""Fitting time and test error through the API, beside the same method on plain scikit-learn."""

import argparse
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import baseline
from benchmarks.cases import Case, cases, generated, geometric_mean
from tests.service import Service, ok, serve

SIZES = ((50, 10), (50, 300), (500, 30), (2000, 30))


def compare(service: Service, label: str, chosen: Iterable[Case]) -> None:
    ours = plain = 0.0
    ratios, covered = [], []
    for case in chosen:
        source = case.fit_source()
        service.register("source", source, features=case.features)
        start = time.perf_counter()
        service.fit("target", "source", case.train, method="paper")
        service.predict("target", case.test[:1])
        middle = time.perf_counter()
        errors = baseline.errors(case, source)
        ours, plain = ours + middle - start, plain + time.perf_counter() - middle

        reply = ok(service.ask("target", case.test, interval=0.9))
        ratios.append(case.mse(np.array(reply["predictions"])) / errors["paper"])
        covered.append(case.test.y.between(*np.array([reply["lower"], reply["upper"]])).mean())
    print(
        f"{label}, {len(ratios)} cases: {ours / len(ratios):.2f} s, {plain / ours:.1f} times as "
        f"fast; error ratio {geometric_mean(ratios):.3f}; coverage {np.mean(covered):.1%}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of families; else generated data")
    data = parser.parse_args().data
    # Threads only slow the baseline's small fits.
    with tempfile.TemporaryDirectory() as tmp, serve(Path(tmp)) as service, threadpool_limits(1):
        if data:
            compare(service, data.name, cases(data))
        else:
            for rows, columns in SIZES:
                compare(service, f"{rows} by {columns}", generated(rows, columns))


if __name__ == "__main__":
    main()
