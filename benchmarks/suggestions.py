"""From 15 labelled rows, the test error after 15 suggested ones, beside 15 at random."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cases import Case, cases, generated, geometric_mean
from tests.service import Service, ok, serve, table

BATCH, POOL, RANDOM_BATCHES = 15, 150, 5


def ratio(service: Service, case: Case) -> float:
    pool, test = case.test[:POOL], case.test[POOL:]

    def error(rows: pd.DataFrame) -> float:
        service.fit("more", "source", pd.concat([case.train, rows]))
        return float(np.mean((service.predict("more", test) - test.y) ** 2))

    service.register("source", case.fit_source(), features=case.features)
    service.fit("first", "source", case.train)
    request = {"data": table(pool), "count": BATCH}
    chosen = ok(service.post("/models/first/suggestions", json=request))["rows"]
    at_random = [error(pool[BATCH * at : BATCH * (at + 1)]) for at in range(RANDOM_BATCHES)]
    return error(pool.iloc[chosen]) / float(np.exp(np.log(at_random).mean()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of families; else generated data")
    data = parser.parse_args().data
    chosen = cases(data, BATCH) if data else generated(BATCH, 10)
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder)) as service:
        ratios = [ratio(service, case) for case in chosen if len(case.test) >= 2 * POOL]
    print(f"{len(ratios)} cases: error ratio {geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
