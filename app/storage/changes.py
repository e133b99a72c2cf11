"""The count of changes to models and keys, by which API processes keep up with each other.

A process relies on one look at the count for a lease, and whoever reports a change first waits out
that lease. So a change that has been reported holds in every process, and few requests wait for the
database. While the database is away, a process goes on with what it last saw.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import sqlalchemy as sa

from app.storage.outages import OUTAGES
from app.storage.store import Store
from app.storage.tables import changes

Result = TypeVar("Result")

COUNT = "SELECT total FROM changes"
QUERIES_AT_ONCE = 4
# A database that takes longer over a look counts as away, and is not waited for until it is back.
PATIENCE_SECONDS = 1


@contextmanager
def changing(store: Store) -> Iterator[sa.Connection]:
    """A transaction that changes what a reference or a key means. Report it only after `settle`."""
    with store.engine.begin() as connection:
        # Its lock also makes changes take turns.
        connection.execute(changes.update().values(total=changes.c.total + 1))
        yield connection


def _lease(store: Store) -> float:
    """In seconds. A look takes microseconds in SQLite, and a thread's millisecond elsewhere."""
    return 0.001 if store.is_local else 0.025


async def settle(store: Store) -> None:
    """Wait until no process can still be relying on an earlier count."""
    await asyncio.sleep(0)  # Brings the loop's clock up to date. Its timers may be 1 ms early.
    await asyncio.sleep(_lease(store) + 0.002)


async def settled(function: Callable[..., Result], store: Store, *arguments: Any) -> Result:
    """Call a function that makes a change, or tells of one, and then `settle`."""
    result = await asyncio.to_thread(function, store, *arguments)
    await settle(store)
    return result


def _count(store: Store) -> int:
    with store.engine.connect() as connection:
        return int(connection.exec_driver_sql(COUNT).scalar_one())


class Changes:
    """One process's view of the count. Call `renew` if the clock is past `trusted_until`."""

    def __init__(self, store: Store) -> None:
        self.store, self.count, self.trusted_until, self.is_away = store, _count(store), 0.0, False
        self._looking: tuple[float, asyncio.Future[None]] | None = None
        self._is_slow = False
        # Their own threads, so that they do not wait behind a large table.
        self._queries = ThreadPoolExecutor(QUERIES_AT_ONCE, "query")

    def query(self, function: Callable[..., Result], *arguments: Any) -> Awaitable[Result]:
        loop = asyncio.get_running_loop()
        return loop.run_in_executor(self._queries, function, self.store, *arguments)

    async def renew(self) -> None:
        now = time.monotonic()
        until = now + _lease(self.store)
        if (count := self.store.glance(COUNT)) is not None:
            self.count, self.trusted_until, self.is_away = count, until, False
            return
        if self._looking is None or (
            now > self._looking[0] and (self._looking[1].done() or not self._is_slow)
        ):
            self._looking = until, asyncio.ensure_future(self._look(until))
        look = self._looking[1]
        if not self._is_slow and not (await asyncio.wait([look], timeout=PATIENCE_SECONDS))[0]:
            self.is_away = self._is_slow = True

    async def _look(self, until: float) -> None:
        try:
            count = await self.query(_count)
        except OUTAGES:
            self.is_away, self._is_slow = True, time.monotonic() > until + PATIENCE_SECONDS
        else:
            self.is_away = self._is_slow = False
            self.count = count
        self.trusted_until = max(self.trusted_until, until)
