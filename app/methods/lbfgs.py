"""L-BFGS (Nocedal and Wright, chapter 7) for a batch of independent problems in lockstep."""

from collections import deque
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Batch: TypeAlias = NDArray[np.floating[Any]]
"""A row for each problem."""

MEMORY = 5
SUFFICIENT_DECREASE = 1e-4
BACKTRACK = 0.3
LEAST_CURVATURE = 1e-10


def _dot(a: Batch, b: Batch) -> Batch:
    products: Batch = np.vecdot(a, b)[:, None]
    return products


def _direction(gradient: Batch, history: deque[tuple[Batch, Batch, Batch]], scale: Batch) -> Batch:
    """The two-loop recursion: minus the approximate inverse Hessian times the gradient."""
    direction, shares = -gradient, []
    for step, change, inverse in reversed(history):
        shares.append(inverse * _dot(step, direction))
        direction -= shares[-1] * change
    direction *= scale
    for step, change, inverse in history:
        direction += (shares.pop() - inverse * _dot(change, direction)) * step
    return direction


# A trial step may overflow. Its loss then fails the test of decrease like any other bad step's.
@np.errstate(all="ignore")
def minimise(objective: Callable[[Batch], tuple[Batch, Batch]], start: Batch, steps: int) -> Batch:
    """Descend from each row of `start` (k, d). `objective` gives losses (k, 1) and gradients.

    A problem whose step is rejected tries a shorter one in the next round, so that none waits on
    another's line search, and each takes the path that it would take alone.
    """
    point = start.copy()
    loss, gradient = objective(point)
    scale, length = 1 / np.sqrt(_dot(gradient, gradient)), np.ones_like(loss)
    history: deque[tuple[Batch, Batch, Batch]] = deque(maxlen=MEMORY)
    for _ in range(steps):
        step = length * _direction(gradient, history, scale)
        new_loss, new_gradient = objective(point + step)
        accepted = new_loss <= loss + SUFFICIENT_DECREASE * np.minimum(_dot(gradient, step), 0)
        change = new_gradient - gradient
        rejected = ~accepted[:, 0]
        step[rejected] = change[rejected] = 0

        curvature = _dot(step, change)
        convex = curvature > LEAST_CURVATURE
        history.append((step, change, np.where(convex, 1 / curvature, 0)))
        scale = np.where(convex, curvature / _dot(change, change), scale)
        length = np.where(accepted, 1, length * BACKTRACK)
        loss = np.where(accepted, new_loss, loss)
        point += step
        gradient += change
    return point
