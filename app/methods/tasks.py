"""Running a fit's independent parts on all cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from app.threads import CORES

Progress = Callable[[float], None]
Task = Sequence[Callable[[], object]]
"""Steps that must run in order."""


def run_all(tasks: Sequence[Task], progress: Progress = lambda share: None) -> None:
    done, total = count(1), sum(map(len, tasks))

    def run(task: Task) -> None:
        for step in task:
            step()
            progress(next(done) / (total + 1))

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(run, tasks))
