"""Models that are ONNX graphs."""

import asyncio

import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException

from app.errors import Invalid
from app.methods.arrays import Matrix, Vector

# Up to this many rows take less time than handing them to a thread.
INLINE_ROWS = 16
# Bounds the memory of a wide layer, and keeps a batch in the processor's cache.
BATCH_ROWS = 4096
FATAL = 4


class GraphModel:
    def __init__(self, graph: bytes, batch_rows: int | None = None, slow: bool = False) -> None:
        self._batch_rows = min(batch_rows or BATCH_ROWS, BATCH_ROWS)
        self._inline_rows = 0 if slow else INLINE_ROWS
        options = onnxruntime.SessionOptions()
        # Some fusions keep their constants as float32, and these graphs gain nothing from any.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.log_severity_level = FATAL  # An error may quote a user's values.
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def run(self, features: Matrix, **others: Matrix) -> Vector:
        inputs = {"features": features, **others}
        predictions = np.empty(len(features))
        for start in range(0, len(features), self._batch_rows):
            rows = slice(start, start + self._batch_rows)
            batch = {name: np.ascontiguousarray(values[rows]) for name, values in inputs.items()}
            try:
                predictions[rows] = self._session.run(None, batch)[0][:, 0]
            except (Fail, InvalidArgument, RuntimeException) as error:
                raise Invalid(
                    "unusable_prediction", f"The model's graph fails: {str(error)[-300:]!r}."
                ) from error
        return predictions

    async def predict(self, rows: Matrix, **others: Matrix) -> Vector:
        if len(rows) <= self._inline_rows:
            return self.run(rows, **others)
        return await asyncio.to_thread(self.run, rows, **others)
