"""Every feature through every interface, at three sizes, each beside a floor or a peer."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import expect, sync_playwright
from threadpoolctl import threadpool_limits

from benchmarks.features import FEATURES, SIZES, Bench, Way
from tests.service import serve, taurho
from tests.web.visit import QUIET, Visit

ENOUGH_SECONDS, MOST_RUNS, SAMPLE_SECONDS = 1, 30, 0.02


def seconds(work: Callable[[], object]) -> float:
    """The median of as many runs as fit in a second."""
    runs: list[float] = []
    while sum(runs) < ENOUGH_SECONDS and len(runs) < MOST_RUNS:
        start = time.perf_counter()
        work()
        runs.append(time.perf_counter() - start)
    return statistics.median(runs)


def megabytes(work: Callable[[], object]) -> float:
    """The peak of taurho's largest process. It is a run of its own, since sampling takes time."""
    sizes, done, own = [0], threading.Event(), psutil.Process().cmdline()

    def sample() -> None:
        while True:
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    # Until it has started its program, a child is a copy of this process.
                    if process.name().startswith(("python", "taurho")) and process.cmdline() != own:
                        sizes.append(process.memory_info().rss)
            if done.wait(SAMPLE_SECONDS):
                return

    (sampler := threading.Thread(target=sample)).start()
    try:
        work()
    finally:
        done.set()
        sampler.join()
    return max(sizes) / 1e6


@contextmanager
def bench(size: int, page: object) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder)) as service:
        yield Bench(service, page and Visit(page, service), size)


def show(feature: str, way: Way, floors: dict[object, float]) -> None:
    peak, ours = megabytes(way.work), seconds(way.work)
    if way.floor not in floors:
        with threadpool_limits(1):  # Threads only slow scikit-learn's small fits.
            floors[way.floor] = seconds(way.floor)
    ratio = ours / floors[way.floor]
    print(f"{feature:11}{way.label:42}{1000 * ours:10.1f} ms{ratio:8.2f}{peak:7.0f} MB", flush=True)


def starting() -> None:
    def ready(folder: Path) -> None:
        with serve(folder):
            pass

    with tempfile.TemporaryDirectory() as name:
        taurho(folder := Path(name), "example", folder)
        transfer = "transfer", "partner.joblib", "lab.csv", "--target", "yield"
        imports = [sys.executable, "-c", "import fastapi, numpy, onnxruntime, sqlalchemy"]
        timed = {
            "serve, to ready on a new store": lambda: ready(Path(tempfile.mkdtemp(dir=folder))),
            "transfer, with no service": lambda: taurho(folder, *transfer).check_returncode(),
            "models, with no service": lambda: taurho(folder, "models").check_returncode(),
            "--help": lambda: taurho(folder, "--help").check_returncode(),
        }
        floors: dict[object, float] = {}
        floor = lambda: subprocess.run(imports, check=True)  # noqa: E731
        for label, work in timed.items():
            show("start", Way(label, work, floor), floors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"some of: start, {', '.join(FEATURES)}")
    chosen = parser.parse_args().only or ["start", *FEATURES]
    print(f"{'':53}{'time':>13}{'/ floor':>8}{'peak':>10}")
    if "start" in chosen:
        starting()
    with ExitStack() as stack:
        page = None
        if chromium := shutil.which("chromium"):
            expect.set_options(timeout=600_000)
            playwright = stack.enter_context(sync_playwright())
            page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
            page.set_default_timeout(600_000)
        for feature in filter(FEATURES.get, chosen):
            for size in range(SIZES):
                with bench(size, page) as ours:
                    floors: dict[object, float] = {}
                    for way in FEATURES[feature](ours):
                        if page or not way.label.endswith("page"):
                            show(feature, way, floors)


if __name__ == "__main__":
    main()
