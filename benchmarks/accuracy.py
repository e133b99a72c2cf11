"""Test error through the API, beside a rival, as ratios to the paper's method on scikit-learn."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import baseline, rival
from benchmarks.cases import PAPER_ROWS, Case, cases, generated, geometric_mean
from tests.service import Service, ok, serve


def served(service: Service, case: Case, rows: int, method: str) -> dict[str, float]:
    report = service.fit("target", "source", case.train[:rows], method=method)["report"]
    reply = ok(service.ask("target", case.test, interval=0.9))
    mse = case.mse(np.array(reply["predictions"]))
    covered = case.test.y.between(*np.array([reply["lower"], reply["upper"]])).mean()
    return {"mse": mse, "covered": covered, "honesty": report["rmse"]["transferred"] / mse**0.5}


def measure(service: Service, case: Case) -> pd.DataFrame:
    source, rows = case.fit_source(), len(case.train)
    service.register("source", source, features=case.features)
    found = pd.DataFrame(
        {
            "auto": served(service, case, rows, "auto"),
            "auto, half the rows": served(service, case, rows // 2, "auto"),
            "paper": served(service, case, rows, "paper"),
            "rival": {"mse": rival.error(case, source)},
        }
    ).T
    plain = baseline.errors(case, source)
    return found.assign(
        family=case.name.split("/")[0],
        ratio=found.mse / plain["paper"],
        harmed=found.mse > 1.1 * plain["target_only"],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of families; else generated data")
    parser.add_argument("--rows", type=int, default=PAPER_ROWS, help="labelled rows, 18 or more")
    options = parser.parse_args()
    chosen = cases(options.data, options.rows) if options.data else generated(options.rows, 10)
    with tempfile.TemporaryDirectory() as tmp, serve(Path(tmp)) as service, threadpool_limits(1):
        found = pd.concat([measure(service, case) for case in chosen]).reset_index(names="method")

    methods = found.groupby("method")
    summary = {
        f"all {len(found) // methods.ngroups} cases": methods.ratio.agg(geometric_mean),
        "worst case": methods.ratio.max(),
        "over 10% worse than no transfer": methods.harmed.mean(),
        "coverage of 90% intervals": methods.covered.mean(),
        "reported over true RMSE": methods.honesty.median(),
    }
    families = found.pivot_table("ratio", "family", "method", geometric_mean)
    print(pd.concat([families, pd.DataFrame(summary).T]).round(3).to_string())


if __name__ == "__main__":
    main()
