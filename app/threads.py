"""Keeping work off the event loop, unless it takes less time than the handing over."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# A few passes of NumPy over this many numbers take under a millisecond.
INLINE_CELLS = 30_000

_cores = ThreadPoolExecutor(CORES, "compute")


async def by_size(
    cells: float, function: Callable[[*Arguments], Result], *arguments: *Arguments
) -> Result:
    if cells <= INLINE_CELLS:
        return function(*arguments)
    return await asyncio.to_thread(function, *arguments)


async def on_all_cores(function: Callable[[slice], None], rows: int, most: int) -> None:
    """Call it for runs of at most that many rows. Requests take turns, a run at a time."""
    size = min(most, -(-rows // CORES))
    starts, loop = iter(range(0, rows, size)), asyncio.get_running_loop()

    async def work() -> None:
        for start in starts:
            await loop.run_in_executor(_cores, function, slice(start, start + size))

    await asyncio.gather(*(work() for _ in range(min(CORES, rows))))
