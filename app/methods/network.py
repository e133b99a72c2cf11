"""A small ReLU network, trained for many targets at once."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Matrix
from app.methods.lbfgs import Batch, minimise
from app.methods.learner import Layers, Learner
from app.methods.svd import compact_svd

# Networks are trained together for as long as their weights and activations stay about this many
# numbers. Past it, batching saves nothing and spills from the processor's cache.
BATCH_NUMBERS = 500_000


def unpack(parameters: Batch, sizes: Sequence[int]) -> list[tuple[Batch, Batch]]:
    """Views of each layer's weights (k, in, out) and biases (k, 1, out)."""
    layers, start = [], 0
    for inputs, outputs in pairwise(sizes):
        end = start + (inputs + 1) * outputs
        layer = parameters[:, start:end].reshape(-1, inputs + 1, outputs)
        layers.append((layer[:, :-1], layer[:, -1:]))
        start = end
    return layers


def objective(
    parameters: Batch, x: Batch, targets: Batch, sizes: Sequence[int], alpha: float
) -> tuple[Batch, Batch]:
    """(|z − f(x)|² + α·|weights|²) / 2n and its gradient, for each of k networks."""
    layers = unpack(parameters, sizes)
    inputs = [x]
    for weights, bias in layers[:-1]:
        hidden = inputs[-1] @ weights
        hidden += bias
        inputs.append(np.maximum(hidden, 0, out=hidden))
    weights, bias = layers[-1]
    error = inputs[-1] @ weights + bias - targets[:, :, None]

    gradient = alpha * parameters
    slopes = unpack(gradient, sizes)
    for _, bias_slope in slopes:
        bias_slope[:] = 0
    loss = np.vecdot(error.mT, error.mT) + np.vecdot(gradient, parameters)[:, None]
    ones = np.ones((1, len(x)), x.dtype)
    for depth in reversed(range(len(layers))):
        weight_slope, bias_slope = slopes[depth]
        weight_slope += inputs[depth].mT @ error
        bias_slope += ones @ error
        if depth:
            weights = layers[depth][0].mT
            # NumPy's matmul is slow for an inner dimension of 1.
            error = error * weights if error.shape[2] == 1 else error @ weights
            error *= inputs[depth] > 0
    return loss / (2 * len(x)), gradient / len(x)


class Network(Learner, frozen=True):
    """The loss of scikit-learn's `MLPRegressor`, lowered by `max_iter` steps of L-BFGS."""

    name: Literal["mlp"] = "mlp"
    hidden_layer_sizes: list[Annotated[int, Field(ge=1, le=1024)]] = Field(
        [32], min_length=1, max_length=5
    )
    alpha: float = Field(1.0, ge=0, le=1e12)
    max_iter: int = Field(50, ge=1, le=10_000)

    def fit(self, x: Matrix, targets: Matrix, seed: int) -> Iterator[Layers]:
        rows, features = x.shape
        # The best first-layer weights lie in the span of the rows, so we train there. That is
        # quicker for wide data, and leaves no random weight on a direction that no row tests.
        basis = compact_svd(x)[2].T
        sizes = [basis.shape[1], *self.hidden_layer_sizes, 1]

        rng, start = np.random.default_rng(seed), []
        for inputs, fan_in, outputs in zip(sizes, [features, *sizes[1:]], sizes[1:], strict=False):
            glorot = np.sqrt(6 / (fan_in + outputs))
            start.append(rng.uniform(-glorot, glorot, (inputs + 1) * outputs))
        # Single precision is ample for training, and twice as fast.
        initial = np.concatenate(start, dtype=np.float32)
        loss = partial(objective, x=(x @ basis).astype(np.float32), sizes=sizes, alpha=self.alpha)

        together = max(1, BATCH_NUMBERS // (len(initial) + rows * sum(sizes[1:])))
        for first in range(0, len(targets), together):
            with np.errstate(over="ignore"):
                batch = targets[first : first + together].astype(np.float32)
            starts = np.tile(initial, (len(batch), 1))
            trained = minimise(partial(loss, targets=batch), starts, self.max_iter)
            layers = unpack(trained.astype(float), sizes)
            for k in range(len(batch)):
                weights = [layer[k] for layer, _ in layers]
                yield Layers([basis @ weights[0], *weights[1:]], [bias[k, 0] for _, bias in layers])
