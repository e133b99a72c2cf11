"""scikit-learn files from joblib or pickle. Opening one changes the process for good."""

import io
import sys
from typing import Any

import joblib
from joblib.numpy_pickle import NumpyUnpickler

from app.compile.formats.allowed import check_allowed, compile_file, is_unused, with_releases

__all__ = ["compile_file", "open_file"]


class Unused:
    """Stands for any class or function that prediction does without, and for what those make."""

    def __init__(self, *arguments: object, **options: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...

    def __setitem__(self, key: object, value: object) -> None: ...

    def extend(self, items: object) -> None: ...


def open_file(content: bytes) -> tuple[Any, list[str]]:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "pickle.find_class":
            check_allowed(*arguments)

    def find_class(unpickler: Any, module: str, name: str) -> Any:
        return Unused if is_unused(f"{module}.{name}") else find(unpickler, module, name)

    # The hook is the guard, since `find_class` misses the pickles that joblib nests in arrays.
    sys.addaudithook(audit)
    find, NumpyUnpickler.find_class = NumpyUnpickler.find_class, find_class
    return with_releases(lambda: joblib.load(io.BytesIO(content)))
