"""The negative log posterior of a batch of people, averaged over their doubt, and its minimum."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.methods.arrays import Matrix, Vector
from app.methods.choices.answers import Array, Block, node_count
from app.methods.choices.belief import Belief, normals, root_of

NEWTON_STEPS, HALVINGS = 50, 40


class Doubted(NamedTuple):
    """A block, with the points at which its utilities are taken."""

    gaps: Array
    offsets: Array
    """(P, Q, A, nodes): from each gap's mean utility; −∞ where there is no alternative."""

    @classmethod
    def of(cls, block: Block, doubt: Array) -> Self:
        """`doubt` is (P, Q, A, A), the covariance of the gaps' utilities in each answer."""
        offsets = root_of(doubt) @ normals(doubt.shape[-1], node_count(doubt.shape[-1]))
        return cls(block.gaps, offsets + block.padding[..., None])

    def utilities(self, weights: Matrix) -> Array:
        return np.asarray(np.einsum("pqad,pd->pqa", self.gaps, weights)[..., None])


class Point(NamedTuple):
    loss: Vector
    gradient: Matrix
    rejected: list[Array]
    """For each block, (P, Q, A, nodes): each rejected alternative's probability."""


class Objective(NamedTuple):
    """Σ log(1 + Σ exp(wᵀgap + offset)) + ½(w − μ)ᵀΣ⁻¹(w − μ), averaged over the nodes."""

    blocks: list[Doubted]
    prior: Belief

    def at(self, weights: Matrix) -> Point:
        gradient = (weights - self.prior.mean) @ self.prior.precision
        loss, rejected = ((weights - self.prior.mean) * gradient).sum(axis=1) / 2, []
        for block in self.blocks:
            utilities = block.utilities(weights) + block.offsets
            top = utilities.max(axis=2, initial=0, keepdims=True)
            shares = np.exp(utilities - top)
            total = np.exp(-top) + shares.sum(axis=2, keepdims=True)
            rejected.append(shares / total)
            loss += (top + np.log(total)).mean(axis=3).sum(axis=(1, 2))
            gradient += np.einsum("pqa,pqad->pd", rejected[-1].mean(axis=3), block.gaps)
        return Point(loss, gradient, rejected)

    def inverse_hessian(self, point: Point) -> Array:
        """(Σ⁻¹ + BᵀB)⁻¹, where BᵀB is the likelihood's curvature."""
        b = np.concatenate(list(map(_curvature_root, self.blocks, point.rejected)), axis=1)
        if b.shape[1] >= b.shape[2]:
            return np.asarray(np.linalg.inv(self.prior.precision + b.mT @ b))
        # Woodbury's identity, for people with fewer answers than terms.
        spread = b @ self.prior.covariance
        inner = np.linalg.inv(np.eye(b.shape[1]) + spread @ b.mT)
        return np.asarray(self.prior.covariance - spread.mT @ (inner @ spread))

    def minimise(self, weights: Matrix, tolerance: float, steps: int = NEWTON_STEPS) -> Belief:
        """By damped Newton steps, until one moves no utility by more than `tolerance`."""
        point = self.at(weights)
        covariance = self.inverse_hessian(point)
        step = -np.einsum("pde,pe->pd", covariance, point.gradient)
        moves = [np.abs(block.utilities(step)) for block in self.blocks]
        is_far = np.max([move.max(axis=(1, 2, 3)) for move in moves], axis=0) > tolerance
        found = weights + step
        if is_far.any():
            rest = self._of(is_far)
            found[is_far] = rest._downhill(weights[is_far], step[is_far], point.loss[is_far])
            if steps > 1:
                further = rest.minimise(found[is_far], tolerance, steps - 1)
                found[is_far], covariance[is_far] = further.mean, further.covariance
        return Belief(found, covariance)

    def _of(self, people: NDArray[np.bool_]) -> "Objective":
        return Objective([Doubted(*(part[people] for part in b)) for b in self.blocks], self.prior)

    def _downhill(self, weights: Matrix, step: Matrix, loss: Vector) -> Matrix:
        for _ in range(HALVINGS):
            if not (is_worse := self.at(weights + step).loss > loss * (1 + 1e-9) + 1e-9).any():
                break
            step[is_worse] /= 2
        return weights + step


def _curvature_root(block: Doubted, rejected: Array) -> Array:
    """B, where BᵀB sums Gᵀ(diag p − ppᵀ)G over the answers' gaps G."""
    curvature = rejected.mean(axis=3)[..., None] * np.eye(rejected.shape[2])
    curvature -= rejected @ rejected.mT / rejected.shape[3]
    roots = root_of(curvature).mT @ block.gaps
    return roots.reshape(len(roots), -1, roots.shape[-1])
