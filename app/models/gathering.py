"""Small requests that arrive together share one pass, which takes little longer than one row's."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

import numpy as np

from app.methods.arrays import Matrix

Result = TypeVar("Result")
MOST_ROWS, FURTHER_TURNS = 4, 2


class Gatherer(Generic[Result]):
    """None waits for a clock, only for turns of the event loop. `compute` must treat rows apart."""

    def __init__(self, cut: Callable[[Result, slice], Result]) -> None:
        self._cut = cut
        self._joined: list[tuple[Matrix, asyncio.Future[Result | None]]] | None = None

    async def __call__(
        self, compute: Callable[[Matrix], Awaitable[Result]], rows: Matrix
    ) -> Result:
        """Holding a model's `compute` would keep it in memory after the cache has dropped it."""
        if len(rows) > MOST_ROWS:
            return await compute(rows)
        if self._joined is not None:
            share: asyncio.Future[Result | None] = asyncio.get_running_loop().create_future()
            self._joined.append((rows, share))
            result = await share
            return await compute(rows) if result is None else result
        self._joined = []
        joined = self._joined
        try:
            try:
                await asyncio.sleep(0)
                # With company, it is worth waiting for those whose bytes are being read.
                for _ in range(FURTHER_TURNS if joined else 0):
                    await asyncio.sleep(0)
            finally:
                self._joined = None
            if not joined:
                return await compute(rows)
            try:
                whole = await compute(np.concatenate([rows, *(theirs for theirs, _ in joined)]))
            except Exception:
                return await compute(rows)  # The fault may be in another's rows.
            start = len(rows)
            for theirs, share in joined:
                part = self._cut(whole, slice(start, start := start + len(theirs)))
                if not share.done():
                    share.set_result(part)
            return self._cut(whole, slice(len(rows)))
        finally:
            # If this failed or was cancelled, each of the others tries by itself.
            for _, share in joined:
                if not share.done():
                    share.set_result(None)
