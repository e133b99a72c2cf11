"""The yield of a made-up reaction in the partner's plant. It is also an example of a callable."""

import numpy as np

from app.methods import arrays


def predict(rows: arrays.Matrix) -> arrays.Vector:
    temperature, pressure, catalyst, hours = rows.T
    peak = np.exp(-(((temperature - 95) / 30) ** 2))
    rate = 0.25 + 0.15 * catalyst
    percent: arrays.Vector = 75 * peak * (1 - np.exp(-rate * hours)) + 2 * pressure
    return percent
