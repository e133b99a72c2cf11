"""The time and peak memory of a default job on large generated tables."""

import contextlib
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.cases import generated
from tests.service import Service, ok, serve

SIZES = ((5000, 100), (20_000, 100))


def largest_process(service: Service) -> int:
    sizes = [0]
    for process in psutil.Process(service.process.pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            sizes.append(process.memory_info().rss)
    return max(sizes)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder)) as service:
        for rows, columns in SIZES:
            case = next(generated(rows, columns))
            service.register("source", case.fit_source(), features=case.features)
            start, peak = time.perf_counter(), 0
            job = ok(service.submit("target", "source", case.train), 202)
            while job["status"] in ("queued", "running"):
                peak = max(peak, largest_process(service))
                job = ok(service.get(f"/transfer-jobs/{job['id']}", params={"wait": 0.1}))
            seconds = time.perf_counter() - start
            print(
                f"{rows} by {columns}: {job['status']} in {seconds:.0f} s and {peak / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    main()
