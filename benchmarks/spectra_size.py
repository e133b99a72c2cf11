"""The time and memory of summarising and adapting many long spectra, beside ridge on the rows."""

import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.calibration import ridge
from tests.service import COMMAND, Service, ok, serve
from tests.spectra import spectra

ROWS, POINTS = 5000, 2000


def write(rows: pd.DataFrame, path: Path) -> Path:
    """With as many digits as an instrument gives, which keeps it within 100 MB."""
    pyarrow.csv.write_csv(pa.Table.from_pandas(rows.round(4), preserve_index=False), path)
    return path


def summarize(table: Path, *options: str) -> str:
    argv = [COMMAND, "summarize", table, "--target", "y", "--output", table.with_suffix(".npz")]
    # A process that is forked from this one would start with its peak memory.
    timed = ["/usr/bin/time", "--format", "%e %M", *argv, *options]
    done = subprocess.run(timed, capture_output=True, text=True, check=True)
    seconds, kilobytes = done.stderr.split()
    return f"{float(seconds):.1f} s, {int(kilobytes) / 1000:.0f} MB"


def job(service: Service, files: dict[str, Path], **fields: object) -> None:
    fields |= {"name": "line", "sources": "bench"}
    sent = {name: path.read_bytes() for name, path in files.items()}
    found = ok(service.post("/transfer-jobs?wait=90", data=fields, files=sent), 202)
    assert found["status"] == "succeeded", found


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as tmp:
        folder = Path(tmp)
        for rows, points in (100, 350), (4 * ROWS, POINTS), (ROWS, POINTS):
            source = write(spectra(rows, points=points), folder / "source.csv")
            print(f"summarize {rows:,} by {points:,}: {summarize(source)}")
        plain = seconds_of(lambda: ridge(pd.read_csv(source)))
        print(f"pandas and RidgeCV on the last: {plain:.1f} s")
        target = spectra(ROWS + 10, 1, instrument=1, points=POINTS)
        labelled = write(target[:10], folder / "labelled.csv")
        unlabelled = write(target[10:].drop(columns="y"), folder / "unlabelled.csv")
        jobs = {
            "no labels": ({"unlabelled": unlabelled}, {"same_population": True}),
            "10 labels": ({"unlabelled": unlabelled, "file": labelled}, {"target": "y"}),
        }
        with serve(folder) as service:
            for options in (), ("--kernel", "rbf", "--snv", "--derivative", "1"):
                print("summarize", *options, summarize(source, *options))
                ok(service.upload("bench", source.with_suffix(".npz").read_bytes()), 201)
                for label, (files, fields) in jobs.items():
                    taken = seconds_of(partial(job, service, files, **fields))
                    print(f"adapt, {label}: {taken:.1f} s ({taken / plain:.2f} of that ridge)")


if __name__ == "__main__":
    main()
