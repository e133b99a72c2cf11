"""Calibration transfer through the API: test error on real spectra, as ratios to centring's."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_limits

from app.methods.comparison import rmse
from benchmarks.cases import geometric_mean
from tests.service import Service, serve
from tests.spectra import adapt, error, register

LABELS = 10
CORN = ("m5", "mp5", "mp6"), ("moisture", "oil", "protein", "starch")


def ridge(rows: pd.DataFrame) -> RidgeCV:
    x = rows.drop(columns="y")
    return RidgeCV(np.logspace(-7, 1, 17) * x.var(ddof=0).sum()).fit(x, rows.y)


def one_source(service: Service, source: pd.DataFrame, target: pd.DataFrame) -> dict[str, float]:
    """The target's first rows are labelled, and all errors are on the others."""
    labelled, test = target[:LABELS], target[LABELS:]
    register(service, "bench", source)
    adapt(service, "none", ["bench"], None, target, same_population=True)
    adapt(service, "some", ["bench"], labelled, test)
    adapt(service, "only", ["bench"], labelled)
    x, model = test.drop(columns="y"), ridge(source)
    shift = (source.mean() - target.mean()).drop("y")
    return {
        "untouched": rmse(model.predict(x) - test.y),
        "centring": rmse(model.predict(x + shift) - test.y),
        "target only": rmse(ridge(labelled).predict(x) - test.y),
        "no labels": error(service, "none", test),
        "labels": error(service, "some", test),
        "labels alone": error(service, "only", test),
    }


def pairs(data: Path, seeds: range) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    for family in "tablets", "corn":
        for pair in json.loads((data / family / "about.json").read_text())["pairs"]:
            source, target = (pd.read_csv(data / family / f"{name}.csv") for name in pair)
            for seed in seeds:
                ours, theirs = np.split(np.random.default_rng(seed).permutation(len(source)), 2)
                rows = target.iloc[theirs]
                yield family, source.iloc[ours], rows
                if family == "tablets":
                    strongest = rows[rows.y > rows.y.quantile(2 / 3)]
                    yield "tablets, strongest third", source.iloc[ours], strongest


def two_sources(service: Service, tables: list[pd.DataFrame], seed: int) -> dict[str, float]:
    """Two instruments measured the same two thirds of the samples, and the last one the rest."""
    test, ours = np.split(np.random.default_rng(seed).permutation(len(tables[0])), [27])
    target, names = tables[2].iloc[test], ["first", "second"]
    for name, rows in zip(names, tables, strict=False):
        register(service, name, rows.iloc[ours])
    pooled = ridge(pd.concat(rows.iloc[ours] for rows in tables[:2]))
    found = {"rows pooled": rmse(pooled.predict(target.drop(columns="y")) - target.y)}
    for label, unlabelled, fields in (
        ("summaries pooled", None, {"adaptation": "pooled"}),
        ("Multi-TCA, no target rows", None, {"adaptation": "tca"}),
        ("Multi-TCA, unlabelled", target, {"adaptation": "tca", "same_population": True}),
        ("default, unlabelled", target, {"same_population": True}),
    ):
        adapt(service, "third", names, None, unlabelled, **fields)
        found[label] = error(service, "third", target)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with the families tablets and corn")
    data, seeds = parser.parse_args().data, range(100, 115)
    with tempfile.TemporaryDirectory() as tmp, serve(Path(tmp)) as service, threadpool_limits(1):
        found = pd.DataFrame(
            {"family": family} | one_source(service, *rows) for family, *rows in pairs(data, seeds)
        ).set_index("family")
        ratios = found.div(found.centring, axis=0).groupby("family").agg(geometric_mean)
        print(ratios.round(2).to_string())
        several = pd.DataFrame(
            two_sources(service, [pd.read_csv(data / f"corn/{one}_{y}.csv") for one in order], seed)
            for y in CORN[1]
            for order in permutations(CORN[0])
            for seed in seeds[:2]
            if order[0] < order[1]
        )
        ratios = several.div(several["rows pooled"], axis=0).apply(geometric_mean)
        print(ratios.round(2).to_string())


if __name__ == "__main__":
    main()
