"""Models that are ONNX graphs."""

import time
import timeit
from functools import partial

import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException

from app.errors import Invalid
from app.methods.arrays import Matrix, Vector
from app.models.bounds import Bounds
from app.models.gathering import Gatherer
from app.models.manifest import OneGraph
from app.settings import Settings
from app.threads import INLINE_CELLS, on_all_cores

# Work that takes no longer than this is done on the event loop.
INLINE_SECONDS = 0.0005
# The rows of one turn on a core.
RUN_ROWS = 2048
# Bounds the memory of a wide layer, and keeps a batch in the processor's cache.
BATCH_ROWS = 4096
FATAL = 4


class GraphModel:
    def __init__(
        self,
        graph: bytes,
        batch_rows: int | None = None,
        foreign: bool = False,
        bounds: Bounds | None = None,
    ) -> None:
        self._batch_rows = min(batch_rows or BATCH_ROWS, BATCH_ROWS)
        options = onnxruntime.SessionOptions()
        # Some fusions keep their constants as float32, and these graphs gain nothing from any.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.log_severity_level = FATAL  # An error may quote a user's values.
        if bounds:
            bounds.apply(options)
        self._bounds = bounds
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]
        # A foreign graph's time may depend on its rows.
        self._inline_rows = 0 if foreign else self._rows_in_time()
        self._gather = None if foreign else Gatherer[Vector](lambda values, rows: values[rows])

    def run(self, features: Matrix, **others: Matrix) -> Vector:
        inputs, size = {"features": features, **others}, self._batch_rows
        if len(features) <= size:
            return self._run_batch(inputs)
        starts = range(0, len(features), size)
        batches = (
            {name: x[start : start + size] for name, x in inputs.items()} for start in starts
        )
        return np.concatenate(list(map(self._run_batch, batches)))

    def _run_batch(self, inputs: dict[str, Matrix]) -> Vector:
        try:
            if self._bounds:
                with self._bounds.run() as options:
                    (predictions,) = self._session.run(self._outputs, inputs, options)
            else:
                (predictions,) = self._session.run(self._outputs, inputs)
        except (Fail, InvalidArgument, RuntimeException) as error:
            raise Invalid(
                "unusable_prediction", f"The model's graph fails: {str(error)[-300:]!r}."
            ) from error
        flat: Vector = predictions.reshape(len(inputs["features"]))
        return flat

    async def predict(self, rows: Matrix) -> Vector:
        return await (self._gather(self.compute, rows) if self._gather else self.compute(rows))

    async def compute(self, rows: Matrix, **others: Matrix) -> Vector:
        """Without waiting for other requests' rows."""
        if len(rows) <= self._inline_rows:
            return self.run(rows, **others)
        predictions = np.empty(len(rows))

        def fill(part: slice) -> None:
            predictions[part] = self.run(rows[part], **{n: x[part] for n, x in others.items()})

        await on_all_cores(fill, len(rows), RUN_ROWS)
        return predictions

    def _rows_in_time(self) -> int:
        """How many it can take on the event loop, found by trial."""
        widths = {one.name: one.shape[1] for one in self._session.get_inputs()}
        rng, rows = np.random.default_rng(0), 0
        while (more := max(1, 4 * rows)) * sum(widths.values()) <= 2 * INLINE_CELLS:
            trial = partial(self.run, **{name: rng.random((more, n)) for name, n in widths.items()})
            # A first run is slower, so a slow one gets a second chance.
            times = (timeit.timeit(trial, timer=time.thread_time, number=1) for _ in range(2))
            if all(seconds > INLINE_SECONDS for seconds in times):
                break
            rows = more
        return rows


def open_source(graph: bytes, manifest: OneGraph, settings: Settings) -> GraphModel:
    bounds = Bounds.of(settings) if manifest.foreign else None
    return GraphModel(graph, manifest.batch_rows, manifest.foreign, bounds)
