"""A remote endpoint as a model: batches, and checked replies."""

import asyncio
from typing import Any

import numpy as np

from app.errors import Invalid, Problem, quoted
from app.methods.arrays import Matrix, Vector
from app.models.manifest import RemoteManifest
from app.models.remote.endpoint import Endpoint
from app.models.remote.protocols import PROTOCOLS
from app.outputs import choose_output

# A larger body would hold up the event loop while it is written.
BATCH_CELLS = 50_000
BATCHES_AT_ONCE = 4


class RemoteModel:
    def __init__(self, manifest: RemoteManifest, endpoint: Endpoint) -> None:
        self._manifest, self._endpoint = manifest, endpoint
        self._protocol = PROTOCOLS[manifest.protocol]
        self._batch_rows = max(1, min(manifest.batch_rows, BATCH_CELLS // len(manifest.columns)))

    async def predict(self, rows: Matrix) -> Vector:
        predictions, starts = np.empty(len(rows)), iter(range(0, len(rows), self._batch_rows))

        async def work() -> None:
            for start in starts:
                batch = slice(start, start + self._batch_rows)
                predictions[batch] = self.read(await self.ask(rows[batch]), len(rows[batch]))

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(BATCHES_AT_ONCE if len(rows) > self._batch_rows else 1):
                    group.create_task(work())
        except* Problem as problems:
            first = problems.exceptions[0]
            if isinstance(first, Invalid):
                first = self._endpoint.failure("no longer has the outputs that it had")
            raise first from None
        return predictions

    async def ask(self, rows: Matrix) -> Any:
        return await self._endpoint.call(self._protocol.request(self._manifest, rows))

    def read(self, reply: Any, count: int) -> Vector:
        try:
            arrays = {
                str(name): np.array(values, dtype=object, ndmin=1)
                for name, values in self._protocol.outputs(reply).items()
            }
        except (LookupError, TypeError, ValueError):
            protocol = quoted(self._manifest.protocol)
            raise self._endpoint.failure(f"gave a reply not in the protocol {protocol}") from None
        tables = {n: a.reshape(count, -1) for n, a in arrays.items() if len(a) == count and a.size}
        if not tables:
            raise self._endpoint.failure(f"did not give one prediction for each of {count} rows")
        widths = {name: table.shape[1] for name, table in tables.items()}
        name, column = choose_output(widths, self._manifest.output)
        values = tables[name][:, column]
        # NumPy would also take true and "2" for numbers.
        if not all(type(value) in (int, float) and abs(value) < 1e308 for value in values):
            raise self._endpoint.failure("gave a prediction that is not a finite number")
        return values.astype(float)
