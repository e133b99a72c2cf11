"""Models that are ONNX graphs."""

import asyncio

import numpy as np
import onnxruntime

from app.methods.arrays import Matrix, Vector

# Up to this many rows take less time than handing them to a thread.
INLINE_ROWS = 16
# Bounds the memory of a wide layer, and keeps a batch in the processor's cache.
BATCH_ROWS = 4096


class GraphModel:
    def __init__(self, graph: bytes, batch_rows: int = BATCH_ROWS) -> None:
        self._batch_rows = batch_rows
        options = onnxruntime.SessionOptions()
        # Some fusions keep their constants as float32, and these graphs gain nothing from any.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def run(self, features: Matrix, **others: Matrix) -> Vector:
        inputs = {"features": features, **others}
        predictions = np.empty(len(features))
        for start in range(0, len(features), self._batch_rows):
            rows = slice(start, start + self._batch_rows)
            batch = {name: np.ascontiguousarray(values[rows]) for name, values in inputs.items()}
            predictions[rows] = self._session.run(None, batch)[0][:, 0]
        return predictions

    async def predict(self, rows: Matrix, **others: Matrix) -> Vector:
        if len(rows) <= INLINE_ROWS:
            return self.run(rows, **others)
        return await asyncio.to_thread(self.run, rows, **others)
