"""What a scikit-learn file may refer to, and which releases wrote it."""

import re
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import sklearn
from sklearn.exceptions import InconsistentVersionWarning

from app.compile.compiled import WAY_OUT, Compiled, Load, Wishes, not_a_regressor, unsupported
from app.compile.estimator import compile_estimator, untried
from app.compile.estimators.rules import RULES
from app.errors import Invalid, quoted

NUMPY = ("multiarray._reconstruct", "multiarray.scalar", "numeric._frombuffer")
BUILTINS = ("bool", "bytes", "dict", "float", "int", "list", "object", "range", "set", "slice")
SCALARS = ("bool", "bool_", "float32", "float64", "int8", "int32", "int64", "longlong", "object_")
DATA = {
    "_codecs.encode",
    "collections.defaultdict",
    "copy_reg._reconstructor",
    "joblib.numpy_pickle.NumpyArrayWrapper",
    *(f"builtins.{name}" for name in (*BUILTINS, "bytearray", "str", "tuple")),
    *(f"__builtin__.{name}" for name in (*BUILTINS, "long", "unicode", "xrange")),
    *(f"numpy.{name}" for name in (*SCALARS, "str_", "uint8", "uint32", "uint64")),
    *(f"numpy.{name}" for name in ("dtype", "floating", "integer", "ndarray", "number")),
    *(f"numpy.{core}.{name}" for core in ("core", "_core") for name in NUMPY),
    *(f"scipy.sparse._csr.{name}" for name in ("csr_array", "csr_matrix")),
    # The trees of gradient boosting hold these, in a nested pickle where nothing can be left out.
    "numpy.random._mt19937.MT19937",
    "numpy.random._pickle.__bit_generator_ctor",
    "numpy.random._pickle.__randomstate_ctor",
    "numpy.random.bit_generator.SeedSequence",
    "numpy.random.bit_generator.__pyx_unpickle_SeedSequence",
}
# Only fitting needs what is in these modules, so it is not loaded. Much of it differs by release.
UNUSED = re.compile(
    r"(builtins|__builtin__)\.getattr$|"
    r"(_loss|functools|joblib\.memory|numpy\.(ma|random)|pandas|pyarrow|scipy\.stats)\.|sklearn\.("
    r"_loss\._loss|compose\._column_transformer|ensemble\._gb_losses|feature_selection|metrics"
    r"|linear_model\._sgd_fast|model_selection\._split|neighbors\._(kd|ball)_tree"
    r"|neural_network\._stochastic_optimizers|utils\.(validation|_metadata_requests))\."
)
CLASSIFIER = re.compile(r"Classifier|Logistic|Discriminant|Perceptron|SVC$|NB$")
SAVING = {
    "xgboost": "model.save_model('model.json')",
    "lightgbm": "model.booster_.save_model('model.txt'), or model.save_model(…) for a Booster",
}


@cache
def allowed() -> set[str]:
    own = ({f"{cls.__module__}.{cls.__name__}", *rule.needs} for cls, rule in RULES.items())
    return DATA.union(*own)


def is_unused(name: str) -> bool:
    return name not in allowed() and bool(UNUSED.match(name))


def check_allowed(module: str, name: str) -> None:
    if f"{module}.{name}" in allowed():
        return
    if (library := module.partition(".")[0]) in SAVING:
        raise Invalid(
            "unsupported_model",
            f"The file holds a pickled {library} model. Save it in its own format, with "
            f"{SAVING[library]}. Inside a Pipeline, it needs a callable or a remote endpoint.",
        )
    if library != "sklearn":
        raise Invalid(
            "forbidden_object",
            f"The file refers to {quoted(f'{module}.{name}')}, which is not on the allow-list of "
            f"scikit-learn models, so it was not opened. {WAY_OUT}",
        )
    if name == "KNNImputer":
        raise unsupported("KNNImputer, which holds its training rows,")
    raise not_a_regressor(quoted(name)) if CLASSIFIER.search(name) else unsupported(quoted(name))


def with_releases(opening: Callable[[], Any]) -> tuple[Any, list[str]]:
    """The object that `opening` gives, and the releases that wrote it."""

    def releases() -> list[str]:
        others = (w.message for w in caught if w.category is InconsistentVersionWarning)
        return [str(vars(one)["original_sklearn_version"]) for one in others] or [
            sklearn.__version__
        ]

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return opening(), releases()
        except (Invalid, MemoryError):
            raise
        except Exception as error:
            # A tree fails to load before anything has told its release.
            _blame_release(["1.2 or earlier"] if "node array" in str(error) else releases())
            raise Invalid(
                "corrupt_model",
                f"The file is damaged ({type(error).__name__}), or is not a .joblib, .pkl, .skops "
                "or .onnx file, XGBoost's .json or .ubj, or LightGBM's .txt.",
            ) from error


def compile_file(opened: tuple[Any, list[str]], wishes: Wishes, load: Load) -> Compiled:
    try:
        return compile_estimator(*opened, wishes, load)
    except (AttributeError, LookupError, TypeError, ValueError):
        _blame_release(opened[1])
        raise


def _blame_release(releases: list[str]) -> None:
    if why_untried := untried(releases):
        raise Invalid("unsupported_version", f"{why_untried} This one does not work. {WAY_OUT}")
