"""Opening a scikit-learn file under an allow-list. This changes the process for good."""

import io
import sys
import warnings
from typing import Any

import joblib
import sklearn
from sklearn.exceptions import InconsistentVersionWarning

from app.compile.estimators.rules import RULES, WAY_OUT, unsupported
from app.errors import Invalid, quoted

# Files from these releases were tried, and predict here as they did there.
RELEASES = ("1.3", "1.4", "1.5", "1.6", "1.7", "1.8", "1.9")

NUMPY = ("multiarray._reconstruct", "multiarray.scalar", "numeric._frombuffer")
DATA = {
    "_codecs.encode",
    "builtins.range",
    "copy_reg._reconstructor",
    *(f"__builtin__.{name}" for name in ("bytes", "object", "xrange")),
    "joblib.numpy_pickle.NumpyArrayWrapper",
    "numpy.dtype",
    "numpy.ndarray",
    "numpy.random._mt19937.MT19937",
    "numpy.random._pickle.__bit_generator_ctor",
    "numpy.random._pickle.__randomstate_ctor",
    "numpy.random.bit_generator.SeedSequence",
    "numpy.random.bit_generator.__pyx_unpickle_SeedSequence",
    *(f"numpy.{core}.{name}" for core in ("core", "_core") for name in NUMPY),
}


def unpickle(content: bytes) -> tuple[Any, str]:
    """The file's object, and the release of scikit-learn that wrote it."""
    allowed = DATA.union(
        *({f"{cls.__module__}.{cls.__name__}", *rule.needs} for cls, rule in RULES.items())
    )

    # Overriding `find_class` would miss the pickles that joblib nests in object arrays.
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "pickle.find_class" and ".".join(arguments) not in allowed:
            raise _refusal(*arguments)

    sys.addaudithook(audit)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            loaded = joblib.load(io.BytesIO(content))
        except (Invalid, MemoryError):
            raise
        except Exception as error:
            _release(caught)
            raise Invalid(
                "corrupt_model",
                f"The file is damaged, or is not a .joblib or .pkl file ({type(error).__name__}). "
                "Save it again with joblib.dump(model, 'model.joblib').",
            ) from error
    return loaded, _release(caught)


def _refusal(module: str, name: str) -> Invalid:
    if module in ("_loss", "sklearn._loss._loss"):
        return unsupported("A generalised linear model from another release of scikit-learn")
    if not module.startswith("sklearn."):
        return Invalid(
            "forbidden_object",
            f"The file refers to {quoted(f'{module}.{name}')}, which is not on the allow-list of "
            f"scikit-learn models, so it was not opened. {WAY_OUT}",
        )
    if "Classifier" in name or "Logistic" in name or name.endswith("SVC"):
        return Invalid("unsupported_model", f"{quoted(name)} is a classifier. Send a regressor.")
    return unsupported(quoted(name))


def _release(caught: list[warnings.WarningMessage]) -> str:
    versions = [
        str(warning.message.original_sklearn_version)
        for warning in caught
        if isinstance(warning.message, InconsistentVersionWarning)
    ]
    for version in versions:
        if ".".join(version.split(".")[:2]) not in RELEASES:
            raise Invalid(
                "unsupported_version",
                f"The file is from scikit-learn {quoted(version)}. Only those from {RELEASES[0]} "
                f"to {RELEASES[-1]} are known to predict the same here. {WAY_OUT}",
            )
    return versions[0] if versions else str(sklearn.__version__)
