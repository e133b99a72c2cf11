"""Fitting time through the API, beside the paper's method on plain scikit-learn."""

import argparse
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import baseline
from benchmarks.cases import Case, cases, generated
from tests.service import Service, serve

SIZES = ((50, 10), (50, 300), (200, 30), (500, 30), (2000, 30))
METHODS = ("auto", "paper")


def compare(service: Service, label: str, chosen: Iterable[Case]) -> None:
    seconds, count = dict.fromkeys([*METHODS, "plain"], 0.0), 0
    for case in chosen:
        source, count = case.fit_source(), count + 1
        service.register("source", source, features=case.features)
        for method in seconds:
            start = time.perf_counter()
            if method == "plain":
                baseline.errors(case, source)
            else:
                service.fit("target", "source", case.train, method=method)
                service.predict("target", case.test[:1])
            seconds[method] += time.perf_counter() - start
    figures = (
        f"{method} {seconds[method] / count:.2f} s, {seconds['plain'] / seconds[method]:.1f} times"
        for method in METHODS
    )
    print(f"{label}, {count} cases: {'; '.join(figures)}", flush=True)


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
