"""The keys as an API process knows them, without a query for each request."""

import asyncio
import time
from contextlib import suppress

from app.access import keys
from app.access.keys import Key
from app.storage.changes import Changes
from app.storage.outages import OUTAGES


class Keyring:
    def __init__(self, changes: Changes, first: str) -> None:
        self.first, self._changes, self._count = first, changes, changes.count
        keys.note_first(changes.store, first)
        self._keys, self._turn = keys.read(changes.store, first), asyncio.Lock()

    async def find(self, presented: bytes) -> Key | None:
        """It goes by digest, so the time that it takes says nothing of any key."""
        changes = self._changes
        if time.monotonic() > changes.trusted_until:
            await changes.renew()
        if changes.count != self._count and not changes.is_away:
            await self.catch_up()
        return self._keys.get(keys.digest(presented))

    async def catch_up(self) -> None:
        async with self._turn:
            if (count := self._changes.count) != self._count:
                with suppress(*OUTAGES):
                    self._keys = await self._changes.query(keys.read, self.first)
                    self._count = count
