"""The API's memory, and the latency of one-row predictions while it has other work."""

import json
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from sklearn.ensemble import RandomForestRegressor

from benchmarks.serving import COLUMNS, made_up, predicting, set_up
from benchmarks.wrk import load
from tests.service import Service, ok, saved, serve, table

CACHE_MB, MODELS, SECONDS = 200, 500, 8


def megabytes(service: Service) -> float:
    return psutil.Process(service.process.pid).memory_info().rss / 1e6


@contextmanager
def meanwhile(work: Callable[[], object]) -> Iterator[None]:
    def repeat() -> None:
        while not stop.is_set():
            work()

    stop, thread = threading.Event(), threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def latency(service: Service) -> None:
    set_up(service)
    one, large = predicting(service, "transferred", 1), predicting(service, "forest", 100_000)
    file, rows = made_up(100_000).to_csv(index=False), made_up(3000)
    forest = saved(RandomForestRegressor(n_jobs=-1).fit(rows[COLUMNS], rows.y))
    job = json.dumps({"name": "fit", "sources": ["forest"], "target": "y", "data": table(rows)})
    others = {
        "a fit": lambda: ok(service.post("/transfer-jobs?wait=60", content=job), 202),
        "100,000 rows in JSON": lambda: service.post("/predict", content=large.body),
        "scoring a file": lambda: service.post_file("/predict/table", file, model="transferred"),
        "new 30 MB models": lambda: (service.upload("new", forest), service.ask("new", rows[:1])),
    }
    load(one, 1, 1)
    idle = load(one, 1, SECONDS)
    print(f"Idle: p99 {idle.p99:.2f} ms, worst {idle.worst:.0f} ms")
    for title, work in others.items():
        with meanwhile(work):
            busy = load(one, 1, SECONDS)
        ratio = busy.p99 / idle.p99
        print(
            f"Beside {title}: p99 {busy.p99:.2f} ms ({ratio:.1f} times), worst {busy.worst:.0f} ms"
        )


def scoring(service: Service) -> None:
    set_up(service)
    for form, count in ("csv", 100_000), ("csv", 1_000_000), ("xlsx", 100_000):
        file, sizes = made_up(count).to_csv(index=False).encode(), [megabytes(service)]
        with meanwhile(lambda sizes=sizes: (sizes.append(megabytes(service)), time.sleep(0.02))):
            start = time.perf_counter()
            service.post_file(
                "/predict/table", file, model="transferred", format=form
            ).raise_for_status()
            seconds = time.perf_counter() - start
        print(f"{count} rows to {form}: {seconds:.1f} s, at most {max(sizes):.0f} MB")


def many_models(service: Service) -> None:
    idle, rows = megabytes(service), made_up(500)
    forest, peak = saved(RandomForestRegressor(20).fit(rows[COLUMNS], rows.y)), 0.0
    for number in range(MODELS):
        ok(service.upload(f"m{number}", forest), 201)
    for number in [*range(MODELS)] * 2:
        service.predict(f"m{number}", rows[:1])
        peak = max(peak, megabytes(service))
    print(f"Idle: {idle:.0f} MB. With {MODELS} forests: {peak - idle:.0f} MB more")


def main() -> None:
    for part, settings in (latency, {}), (scoring, {}), (many_models, {"cache_mb": CACHE_MB}):
        with tempfile.TemporaryDirectory() as folder, serve(Path(folder), **settings) as service:
            part(service)


if __name__ == "__main__":
    main()
