"""The demo's files. This imports scikit-learn, so the API calls it in a child process."""

import io

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from app.demo import partner

RANGES = {"temperature": (60, 120), "pressure": (1, 5), "catalyst": (0.5, 3), "hours": (1, 8)}
NAMES = ("partner.joblib", "lab.csv", "new.csv")


def make() -> list[bytes]:
    """The partner's model, 20 measurements from a lab that differs a little, and new rows."""
    rng = np.random.default_rng(0)

    def conditions(count: int) -> pd.DataFrame:
        drawn = {name: rng.uniform(low, high, count) for name, (low, high) in RANGES.items()}
        return pd.DataFrame(drawn).round(1)

    plant = conditions(2000)
    measured = partner.predict(plant.to_numpy()) + rng.normal(0, 1, len(plant))
    model = RandomForestRegressor(30, min_samples_leaf=3, random_state=0).fit(plant, measured)
    saved = io.BytesIO()
    joblib.dump(model, saved)

    lab = conditions(20)
    shift = 5 * lab["catalyst"] - 3 * lab["pressure"] + 6
    lab["yield"] = (partner.predict(lab.to_numpy()) + shift + rng.normal(0, 1, len(lab))).round(1)
    return [saved.getvalue(), *(rows.to_csv(index=False).encode() for rows in (lab, conditions(5)))]
