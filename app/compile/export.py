"""One graph for a whole model: its sources, encoding, guard and learner, and their blend."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import TensorProto, compose, inliner, version_converter

from app.compile.formats.onnx_trees import with_new_trees
from app.compile.graph import OPSETS, Graph, Value
from app.methods.encoding import Encoding
from app.methods.guard import FAR, NEAR, Guard
from app.tables.columns import Projection


class WholeGraph(Graph):
    def include(self, content: bytes, *inputs: Value) -> Value:
        """Another graph, as a step."""
        model = with_new_trees(onnx.load_model_from_string(content))
        versions = {one.domain: one.version for one in model.opset_import}
        if versions[""] < OPSETS[""]:
            model = version_converter.convert_version(model, OPSETS[""])
        for domain, version in versions.items():
            self._opsets[domain] = max(version, self._opsets.get(domain, 0))
        graph = compose.add_prefix_graph(
            inliner.inline_local_functions(model).graph, f"{len(self._nodes)}/"
        )
        for given, its in zip(inputs, graph.input, strict=False):
            self._nodes.append(onnx.helper.make_node("Identity", [given], [its.name]))
        self._nodes += graph.node
        self._constants += graph.initializer
        return str(graph.output[0].name)

    def projected(self, x: Value, projection: Projection) -> Value:
        x, order = self.take(x, projection.positions), np.arange(len(projection.positions))
        parts: list[Value] = []
        for at, codes in projection.codes.items():
            keys = np.r_[np.arange(len(codes) - 1), np.nan]
            table = np.insert(codes * 1.0, -1, np.nan)
            order[at] = len(order) + len(parts)
            parts.append(self.look_up(self.take(x, [at]), keys, table[:, None]))
        return self.take(self.op("Concat", x, *parts, axis=1), order) if parts else x

    def encoded(self, rows: Value, encoding: Encoding) -> Value:
        """Write as a graph what `Encoding.apply` computes."""
        x = self.take(rows, encoding.column)
        marks = self.numbers(self.op("Equal", x, encoding.level))
        known = self.op("Where", self.truths(np.isnan(encoding.level)), x, marks)
        return self.op("Where", self.op("IsNaN", x), encoding.fill, known)

    def guarded(self, x: Value, sources: Value, guard: Guard) -> tuple[Value, Value]:
        """`Guard.apply`, line for line."""
        op, (low, high), (least, most) = self.op, guard.x_range, guard.source_range
        reach, varies = guard.x_reach * (high - low), high > low
        held = op("Min", op("Max", x, low - reach), high + reach)
        past = op("Max", op("Sub", low, held), op("Sub", held, high), 0)
        beyond = self._largest(op("Div", past, np.where(varies, high - low, np.inf)))

        estimate = self.affine(held, guard.slopes, guard.intercepts)
        within = op(
            "Min", op("Max", sources, op("Min", least, estimate)), op("Max", most, estimate)
        )
        excess, span = op("Sub", sources, within), most - least
        size = op("Abs", excess)
        clipped = op("Greater", self._largest(op("Abs", op("Sub", held, x))), 0)
        wary = op("Or", op("And", clipped, self.truths(guard.spiky)), self.truths(guard.exploded))
        far = op("Mul", op("Pow", op("Add", beyond, 1), 2), FAR)
        allowed = op("Mul", op("Where", wary, NEAR, far), span)
        is_finite = op("Less", op("Abs", sources), np.inf)
        is_near = op("LessOrEqual", size, op("Max", allowed, span))
        believed = op("And", is_finite, op("Or", is_near, op("And", clipped, op("Not", wary))))
        levelled = op("Add", within, op("Mul", op("Sign", excess), allowed))
        tamed = op("Where", op("Greater", size, allowed), levelled, sources)
        return held, op("Where", believed, tamed, estimate)

    def truths(self, values: Sequence[bool] | np.ndarray) -> Value:
        return self.op("Cast", self.integers(values), to=TensorProto.BOOL)

    def _largest(self, x: Value) -> Value:
        return self.op("ReduceMax", x, self.integers([1]))
