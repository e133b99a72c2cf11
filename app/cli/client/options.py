"""The arguments that several commands take, and the fields of a request that they make."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

Url = Annotated[
    str | None,
    typer.Option(
        envvar="TAURHO_URL",
        help="A service to call, with the key in TAURHO_API_KEY. By default, that of the store.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the API's reply.")]
Model = Annotated[str, typer.Argument(help="`name`, `name:version` or `name@alias`.")]
Table = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="A CSV, Excel or Parquet file.")
]
Sheet = Annotated[str | None, typer.Option(help="A worksheet's name.")]
Rename = Annotated[
    list[str] | None,
    typer.Option(metavar="HEADER=NAME", help="A header, and the model's name for it. Repeatable."),
]
Features = Annotated[
    list[str] | None,
    typer.Option("--features", metavar="COLUMN", help="Repeat it for each column, in order."),
]
More = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="FIELD=VALUE", help="Any other field of the API. Repeatable."),
]


def fields(more: list[str] | None, rename: list[str] | None = None, **named: Any) -> dict[str, Any]:
    """A form's fields, from a command's options."""
    form = {name: value for name, value in named.items() if value is not None}
    if features := form.get("features"):
        form["features"] = json.dumps(features)  # Else a header such as [1] would be a list.
    if rename:
        # A header is likelier to hold an equals sign than a model's column is.
        form["rename"] = json.dumps(dict(_pair(text.rsplit("=", 1), "--rename") for text in rename))
    given: dict[str, list[str]] = {}
    for name, value in (_pair(text.split("=", 1), "--set") for text in more or ()):
        given.setdefault(name, []).append(value)
    return form | given


def _pair(parts: list[str], option: str) -> tuple[str, str]:
    if len(parts) < 2:
        raise typer.BadParameter(f"{parts[0]!r} has no '='.", param_hint=option)
    return parts[0], parts[1]


def name_from(file: Path) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "-", file.stem).strip("._-")[:50] or "model"


def reference_of(model: dict[str, Any]) -> str:
    return f"{model['name']}:{model['version']}"
