"""The scikit-learn estimators that can be compiled. Importing a module registers its rules."""

from app.compile.estimators import (  # noqa: F401
    boosting,
    composite,
    curves,
    encoders,
    ensembles,
    kernels,
    linear,
    neighbours,
    network,
    projections,
    scalers,
    trees,
)
