"""A transferred model's labelled rows, each as it was predicted while held out."""

import numpy as np

from app.models.protocol import Loaded
from app.serving.schemas import USUAL_LEVEL, HeldOut
from app.serving.service import transferred


def held_out(loaded: Loaded, limit: int) -> HeldOut:
    model = transferred(loaded, "no labelled rows")
    measured = model.training.target
    rows = np.linspace(0, len(measured) - 1, min(limit, len(measured))).round().astype(int)
    predicted = (measured - model.training.residuals)[rows]
    found = HeldOut(
        model=str(loaded.reference),
        rows=len(measured),
        measured=measured[rows].tolist(),
        predictions=predicted.tolist(),
    )
    if model.has_samples_for(USUAL_LEVEL):
        widths = model.bound(USUAL_LEVEL) * model.uncertainty.held_out_spread[rows]
        found.interval = USUAL_LEVEL
        found.lower, found.upper = (predicted - widths).tolist(), (predicted + widths).tolist()
    return found
