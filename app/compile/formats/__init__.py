"""The formats of model files. They are told by their content, whatever a file is called."""

import importlib
import re
from typing import Any, Protocol

from app.compile.compiled import Compiled, Load, Wishes

# By how a file begins. Each library is loaded only for its own files.
FORMATS = {
    rb"PK\x03\x04": "skops_files",
    rb"\x08": "onnx_files",
    rb"\s*\{": "xgboost_files",
    rb"(?s)[^\x80].{130,200}gb(tree|linear)": "xgboost_files",  # Its old form, to be told so.
    rb"(\xef\xbb\xbf)?tree\r?\n": "lightgbm_files",
    rb"": "pickles",
}


class Format(Protocol):
    def open_file(self, content: bytes) -> Any: ...

    def compile_file(self, opened: Any, wishes: Wishes, load: Load) -> Compiled: ...


def format_of(content: bytes) -> Format:
    name = next(name for start, name in FORMATS.items() if re.match(start, content))
    return importlib.import_module(f"{__name__}.{name}")
