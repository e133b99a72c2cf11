"""How far apart the domains are before and after an adaptation, as a figure and for a plot."""

from dataclasses import dataclass, replace

import numpy as np

from app.methods.adaptation import Coordinates, Fitted
from app.methods.arrays import Indices, Matrix, Vector
from app.methods.moments import Moments
from app.methods.tca import discrepancy, pooled_axes, pooled_mean

MOST_POINTS = 200


@dataclass(frozen=True)
class Cloud:
    """One domain in two coordinates."""

    centre: Vector
    covariance: Matrix
    points: Matrix
    """Some of a target's rows. A source has none."""


def _seen(fitted: Fitted) -> list[Moments]:
    """The domains as its regression sees them."""
    candidate, every = fitted.candidate, fitted.coordinates.domains.every
    if candidate.approach == "pooled":
        return every
    seen = [replace(one.along(candidate.axes), rest=0.0) for one in every]
    return [replace(one, mean=0 * one.mean) for one in seen] if candidate.centres_each else seen


def distances(fitted: Fitted) -> tuple[float, float]:
    """Before and after, under its own kernel."""
    return discrepancy(fitted.coordinates.domains.every), discrepancy(_seen(fitted))


def before(coordinates: Coordinates, domain: Indices) -> list[Cloud]:
    """Along the first principal axes of all domains together."""
    return _clouds(coordinates, domain, pooled_axes(coordinates.domains.every)[1], apart=False)


def after(fitted: Fitted, domain: Indices) -> list[Cloud]:
    """Along TCA's first components, or else the first principal axes of what is left."""
    candidate, coordinates = fitted.candidate, fitted.coordinates
    if (axes := candidate.components) is None:
        axes = candidate.axes @ pooled_axes(_seen(fitted))[1]
    return _clouds(coordinates, domain, axes, apart=candidate.centres_each)


def _clouds(coordinates: Coordinates, domain: Indices, axes: Matrix, *, apart: bool) -> list[Cloud]:
    axes, domains = np.c_[axes[:, :2], np.zeros((len(axes), 2))][:, :2], coordinates.domains
    every = [one.along(axes) for one in domains.every]
    points, common, clouds = coordinates.z @ axes, pooled_mean(every), []
    for at, one in enumerate(every, -len(domains.sources)):
        origin = one.mean if apart else common
        its = points[domain == at] - origin
        some = its[np.lexsort(its.T[::-1])][:: -(-len(its) // MOST_POINTS) or 1]
        clouds.append(Cloud(one.mean - origin, one.factor.T @ one.factor, some))
    return clouds
