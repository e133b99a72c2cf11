"""The API's way to a model: from a reference to what it means now, without blocking."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

from app.errors import Damaged, NotFound
from app.models import catalogue
from app.models.cache import ModelCache
from app.models.protocol import Loaded
from app.models.references import Reference
from app.storage.changes import Changes
from app.storage.outages import OUTAGES

LOADS_AT_ONCE = 2


class ServedModels:
    """Resolutions are kept until the count of changes moves."""

    def __init__(self, changes: Changes, cache: ModelCache) -> None:
        self.cache, self._changes, self._count = cache, changes, changes.count
        self._exact: dict[Reference, Reference] = {}
        # For when the database is away: what each reference to a loaded model last meant.
        self._last: dict[Reference, Reference] = {}
        self._surveyed: tuple[int, set[Reference]] | None = None
        self._loading: dict[Reference, asyncio.Future[Loaded]] = {}
        self._loads = ThreadPoolExecutor(LOADS_AT_ONCE, "load")

    async def get(self, reference: Reference) -> Loaded:
        changes = self._changes
        if time.monotonic() > changes.trusted_until:
            await changes.renew()
        if changes.count != self._count:
            self._count, self._exact = changes.count, {}
        exact = self._exact.get(reference) or await self._resolve(reference)
        try:
            return self.cache.peek(exact) or await self._load(exact)
        except (NotFound, Damaged):
            if await self._resolve(reference) == exact:
                raise
        return await self.get(reference)  # That version was deleted before it loaded.

    async def survey(self) -> None:
        """Forget deleted models, and note what the references to the others mean."""
        state = self._changes.count, self.cache.held()
        if state != self._surveyed:
            self._last = await self._changes.query(catalogue.meanings, {r.name for r in state[1]})
            self.cache.forget(state[1] - self._last.keys())
            self._surveyed = state

    async def _resolve(self, reference: Reference) -> Reference:
        if self._changes.is_away and reference in self._last:
            return self._last[reference]
        # If the catalogue changes meanwhile, the answer goes into a table that has been dropped.
        known = self._exact
        try:
            exact = await self._changes.query(catalogue.resolve, reference)
        except OUTAGES:
            if reference not in self._last:
                raise
            return self._last[reference]
        known[reference] = self._last[reference] = exact
        return exact

    async def _load(self, exact: Reference) -> Loaded:
        if exact not in self._loading:
            load = asyncio.get_running_loop().run_in_executor(self._loads, self.cache.get, exact)
            load.add_done_callback(lambda _: self._loading.pop(exact))
            self._loading[exact] = load
        return await asyncio.shield(self._loading[exact])
