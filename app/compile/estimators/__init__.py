"""The scikit-learn estimators that can be compiled. Importing a module registers its rules."""

from app.compile.estimators import composite, linear, network, scalers, trees

__all__ = ["composite", "linear", "network", "scalers", "trees"]
