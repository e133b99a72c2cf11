"""scikit-learn files from skops, under the same allow-list as pickles."""

import io
import json
import zipfile
from typing import Any

import skops.io

from app.compile.formats.allowed import (
    allowed,
    check_allowed,
    compile_file,
    is_unused,
    with_releases,
)

__all__ = ["compile_file", "open_file"]

SCHEMA = "schema.json"
NOTHING = {"__class__": "str", "__module__": "builtins", "__loader__": "JsonNode"}
# These would call an attribute that the file names.
INDIRECT = "MethodNode", "OperatorFuncNode"


def open_file(content: bytes) -> tuple[Any, list[str]]:
    return with_releases(lambda: _open(content))


def _open(content: bytes) -> Any:
    checked = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as given, zipfile.ZipFile(checked, "w") as copy:
        copy.writestr(SCHEMA, json.dumps(json.loads(given.read(SCHEMA), object_hook=_checked)))
        for name in set(given.namelist()) - {SCHEMA}:
            copy.writestr(name, given.read(name))
    return skops.io.loads(checked.getvalue(), trusted=list(allowed()))


def _checked(node: dict[str, Any]) -> dict[str, Any]:
    if "__loader__" not in node:
        return node
    module, name = node["__module__"], node["__class__"]
    if is_unused(f"{module}.{name}") or node["__loader__"] in INDIRECT:
        return NOTHING | {"content": "null", "is_json": True}
    check_allowed(module, name)
    return node
