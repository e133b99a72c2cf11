"""Small requests that arrive together share one pass, which takes little longer than one row's."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

import numpy as np

from app.methods.arrays import Matrix

Result = TypeVar("Result")


class Gatherer(Generic[Result]):
    """None waits for more than one turn of the event loop. `compute` must treat rows apart."""

    def __init__(
        self, compute: Callable[[Matrix], Awaitable[Result]], cut: Callable[[Result, slice], Result]
    ) -> None:
        self._compute, self._cut = compute, cut
        self._joined: list[tuple[Matrix, asyncio.Future[Result | None]]] | None = None

    async def __call__(self, rows: Matrix) -> Result:
        if self._joined is not None:
            share: asyncio.Future[Result | None] = asyncio.get_running_loop().create_future()
            self._joined.append((rows, share))
            return await share or await self._compute(rows)
        self._joined = []
        joined = self._joined
        try:
            try:
                await asyncio.sleep(0)
            finally:
                self._joined = None
            if not joined:
                return await self._compute(rows)
            whole = await self._compute(np.concatenate([rows, *(theirs for theirs, _ in joined)]))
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
