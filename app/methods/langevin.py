"""Draws a Gaussian process's settings from their posterior, by Langevin dynamics with momentum.

The settings are a vector θ, which `kernel.Kernel.of` spells out. For k sources among q inputs, it
holds five logarithms (below), k growths of the amplitude, k of the noise, q log relevances and q
log variances of slopes.
"""

import numpy as np

from app.methods.arrays import Indices, Matrix, Vector
from app.methods.jit import compiled
from app.methods.kernel import AMPLITUDE, FIRST, GROUP, JITTER, NOISE, RELEVANCE, SLOPES, TAIL

STEP, MOMENTUM, TOP_SPEED = 0.6, 0.8, 4.0
# The weight of the newest squared gradient in the running estimate of curvature.
MEMORY = 0.1


@compiled
def gradient(theta: Vector, z: Matrix, y: Vector, groups: Indices, k: int) -> Vector:
    """Of the log marginal likelihood: ½·tr((ααᵀ − K⁻¹)·∂K/∂θ), with α = K⁻¹y."""
    n, q = z.shape
    p, at_w, at_v = q - k, FIRST + 2 * k, FIRST + 2 * k + q
    w, v = np.empty(q), np.empty(q)
    for j in range(q):
        w[j] = np.exp(theta[at_w + j] + theta[RELEVANCE])
        v[j] = np.exp(theta[at_v + j] + (theta[SLOPES] if j < p else 0.0))
    scaled, height, noise = np.empty((2 * n, q)), np.empty(n), np.empty(n)
    for i in range(n):
        for j in range(q):
            scaled[i, j], scaled[n + i, j] = z[i, j] * w[j], z[i, j] * v[j]
        log_height, log_noise = theta[AMPLITUDE] / 2, theta[NOISE]
        for s in range(k):
            level = min(max(z[i, p + s], -TAIL), TAIL)
            log_height += theta[FIRST + s] * level
            log_noise += theta[FIRST + k + s] * level
        height[i], noise[i] = np.exp(log_height), np.exp(log_noise)

    products, shared = np.dot(scaled, z.T), np.exp(theta[GROUP])
    norms, near, covariance = np.empty(n), np.empty((n, n)), np.empty((n, n))
    for i in range(n):
        norms[i] = products[i, i]
    for i in range(n):
        for j in range(n):
            near[i, j] = 1 / (1 + max(norms[i] + norms[j] - 2 * products[i, j], 0.0))
            covariance[i, j] = height[i] * height[j] * near[i, j] + products[n + i, j] + 1
        for j in range(n if groups[i] >= 0 else 0):
            covariance[i, j] += shared * (groups[i] == groups[j])
        covariance[i, i] += noise[i] + JITTER * covariance[i, i]
    inverse = np.linalg.inv(covariance).T
    alpha = np.dot(inverse, y)

    # The lower half of `pulls` is ∂/∂K, and the upper half is ∂/∂(squared distance).
    found, pulls, totals = np.zeros(len(theta)), products, np.empty(n)
    for i in range(n):
        for j in range(n):
            pulls[n + i, j] = (alpha[i] * alpha[j] - inverse[i, j]) / 2
            pulls[i, j] = -pulls[n + i, j] * height[i] * height[j] * near[i, j] ** 2
        smooth = total = 0.0
        for j in range(n):
            smooth += pulls[n + i, j] * height[j] * near[i, j]
            total += pulls[i, j]
        for j in range(n if groups[i] >= 0 else 0):
            found[GROUP] += shared * pulls[n + i, j] * (groups[i] == groups[j])
        totals[i] = total
        found[AMPLITUDE] += height[i] * smooth
        found[NOISE] += noise[i] * pulls[n + i, i]
        for s in range(k):
            level = min(max(z[i, p + s], -TAIL), TAIL)
            found[FIRST + s] += 2 * height[i] * smooth * level
            found[FIRST + k + s] += noise[i] * pulls[n + i, i] * level
    pulled, by_w, by_v = np.dot(pulls, z), np.zeros(q), np.zeros(q)
    for i in range(n):
        for j in range(q):
            by_w[j] += 2 * z[i, j] * (totals[i] * z[i, j] - pulled[i, j])
            by_v[j] += z[i, j] * pulled[n + i, j]
    for j in range(q):
        found[at_w + j], found[at_v + j] = w[j] * by_w[j], v[j] * by_v[j]
        found[RELEVANCE] += found[at_w + j]
        found[SLOPES] += found[at_v + j] if j < p else 0.0
    return found


@compiled
def advance(
    state: Matrix,
    prior: Matrix,
    z: Matrix,
    y: Vector,
    groups: Indices,
    k: int,
    share: float,
    kicks: Matrix,
) -> Matrix:
    """Take a step for each row of standard normal `kicks`, and give θ after each.

    `state` has rows θ, velocity and curvature, and is updated. `prior` has rows mean and variance.
    `share` is the part of the rows that `z` is: the prior and the kicks shrink by it.
    """
    theta, velocity, curvature = state[0], state[1], state[2]
    path, kick = np.empty(kicks.shape), np.sqrt((1 - MOMENTUM**2) * share)
    for step in range(len(kicks)):
        slope = gradient(theta, z, y, groups, k)
        for j in range(len(theta)):
            # At equilibrium the mean squared gradient is the curvature, which n rows bound by n.
            curvature[j] += MEMORY * (min(slope[j] ** 2, 4 * len(y)) - curvature[j])
            stride = STEP / np.sqrt(1 / prior[1, j] + min(curvature[j], len(y)))
            force = slope[j] - share * (theta[j] - prior[0, j]) / prior[1, j]
            speed = MOMENTUM * velocity[j] + kick * kicks[step, j] + stride * force
            velocity[j] = min(max(speed, -TOP_SPEED), TOP_SPEED)
            theta[j] += stride * velocity[j]
            path[step, j] = theta[j]
    return path
