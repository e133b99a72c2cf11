"""Least-squares regression trees (CART), compiled by numba.

A search grows thousands of small trees on the same features. scikit-learn sorts those again at
every node of every tree. Here they are sorted once, and each split keeps them in order: a node is
a span `start:end` of `rows`, and `rows[f, start:end]` are its rows by rising feature f.

Row numbers are unsigned, which spares numba its check for negative indices.
"""

import numpy as np
from numpy.typing import NDArray

from app.methods.arrays import Indices, Matrix, Vector
from app.methods.jit import compiled

Rows = NDArray[np.uint32]


@compiled
def _best_split(
    columns: Matrix,
    rows: Rows,
    start: int,
    end: int,
    weight: Vector,
    excess: Vector,
    total: float,
    features: Indices,
    tried: int,
    min_leaf: int,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """The feature (−1 for none) and the position in the span at which the right child starts.

    `excess` is each row's weight times its distance from the node's mean. With sums e and w of
    these two on the left, a split lowers the squared error by total · e² / (w · (total − w)).
    """
    best, best_feature, best_position = -1.0, -1, 0
    for drawn in range(len(features)):
        # Any feature that tells two rows apart splits them as well as another.
        if best_feature >= 0 and (drawn >= tried or end - start == 2):
            break
        pick = drawn + int(rng.random() * (len(features) - drawn))
        f = features[pick]
        features[pick], features[drawn] = features[drawn], f
        e = w = 0.0
        for position in range(start + 1, end - min_leaf + 1):
            row = rows[f, position - 1]
            e += excess[row]
            w += weight[row]
            gain = e * e / (w * (total - w))
            differs = columns[f, row] < columns[f, rows[f, position]]
            if (gain > best) & differs & (position - start >= min_leaf):
                best, best_feature, best_position = gain, f, position
    return best_feature, best_position


@compiled
def _partition(rows: Rows, start: int, end: int, first: Rows, spare: Rows) -> None:
    """For each feature, move the span's rows that are marked `first` to its front, in order."""
    for f in range(len(rows)):
        front, back = np.uint64(start), np.uint64(0)
        for position in range(np.uint64(start), np.uint64(end)):
            row = rows[f, position]
            # Writing to both sides costs less than a branch that is wrong half of the time.
            rows[f, front] = spare[back] = row
            front += np.uint64(first[row])
            back += np.uint64(1 - first[row])
        for position in range(back):
            rows[f, front + position] = spare[position]


@compiled
def grow(
    columns: Matrix,
    order: Rows,
    z: Vector,
    counts: Matrix,
    tried: int,
    min_leaf: int,
    max_depth: int,
    rng: np.random.Generator,
) -> tuple[Indices, Indices, Vector, Indices, Indices, Vector]:
    """The fields of `Trees`, with a tree for each row of `counts`, which weights the rows.

    `columns` is (p, n) and `order` its argsort. Each split is the best over `tried` features.
    """
    most = 2 * counts.size
    roots = np.empty(len(counts), np.int64)
    feature, left = np.empty(most, np.int64), np.empty(most, np.int64)
    threshold, value = np.empty(most, np.float64), np.empty(most, np.float64)
    first, spare = np.empty(len(z), np.uint32), np.empty(len(z), np.uint32)
    rows, excess = np.empty(order.shape, np.uint32), np.empty(len(z), np.float64)
    features = np.arange(len(columns))
    nodes = 0
    for tree, weight in enumerate(counts):
        sampled = 0
        for f in range(len(order)):
            sampled = 0
            for row in order[f]:
                rows[f, sampled] = row
                sampled += weight[row] > 0
        roots[tree] = nodes
        pending = [(nodes, 0, sampled, 0)]
        nodes += 1
        while pending:
            node, start, end, depth = pending.pop()
            total = summed = 0.0
            mixed = False
            for row in rows[0, start:end]:
                total += weight[row]
                summed += weight[row] * z[row]
                mixed |= z[row] != z[rows[0, start]]
            feature[node], threshold[node], left[node], value[node] = 0, 0.0, -1, summed / total
            if not mixed or depth == max_depth or end - start < 2 * min_leaf:
                continue
            for row in rows[0, start:end]:
                excess[row] = weight[row] * (z[row] - value[node])
            f, middle = _best_split(
                columns, rows, start, end, weight, excess, total, features, tried, min_leaf, rng
            )
            if f < 0:
                continue
            below, above = columns[f, rows[f, middle - 1]], columns[f, rows[f, middle]]
            midpoint = (below + above) / 2
            # Between neighbouring floats, the midpoint may round up.
            threshold[node] = midpoint if midpoint < above else below
            feature[node], left[node] = f, nodes
            for position in range(start, end):
                first[rows[f, position]] = position < middle
            # Leaves need no order but the one that lists their rows.
            _partition(rows[:1] if end - start == 2 else rows, start, end, first, spare)
            pending.append((nodes + 1, middle, end, depth + 1))
            pending.append((nodes, start, middle, depth + 1))
            nodes += 2
    return roots, feature[:nodes], threshold[:nodes], left[:nodes], left[:nodes] + 1, value[:nodes]


@compiled
def predict(
    x: Matrix,
    roots: Indices,
    feature: Indices,
    threshold: Vector,
    left: Indices,
    right: Indices,
    value: Vector,
) -> Vector:
    mean = np.zeros(len(x))
    for root in roots:
        for i in range(len(x)):
            node = root
            while left[node] >= 0:
                node = left[node] if x[i, feature[node]] <= threshold[node] else right[node]
            mean[i] += value[node] / len(roots)
    return mean
