"""Writes the files beside this one. Run it from `tests/sources`, under each release:

PYTHONPATH=. python releases/write.py
"""

import json
import warnings
from pathlib import Path

import joblib
import numpy as np
import sklearn
import zoo

# Those whose attributes have changed between releases.
KINDS = ["pls", "PoissonRegressor", "boosting", "histogram", "max abs", "by type", "commonest"]
KINDS += ["grid search", "neighbours"]

warnings.simplefilter("ignore")
release = ".".join(sklearn.__version__.split(".")[:2])
for kind in ["Ridge", "one leaf"] if release == "1.2" else KINDS:
    model, new = zoo.fitted(kind)
    path = Path(__file__).with_name(f"{release} {kind}.joblib".replace(" ", "_"))
    joblib.dump(model, path, compress=9)
    expected = np.ravel(model.predict(new[:12])).tolist()
    path.with_suffix(".json").write_text(json.dumps({"kind": kind, "predictions": expected}) + "\n")
