"""`taurho predict`, `suggest` and `models`."""

import sys
import tempfile
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli.client.options import (
    Features,
    Json,
    Model,
    More,
    Rename,
    Sheet,
    Table,
    Url,
    fields,
    reference_of,
)

if TYPE_CHECKING:
    from app.cli.client.connection import Service

ROWS_SHOWN, USUAL_LEVEL = 50, 0.9


def predict(
    model: Model,
    table: Table,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="A .csv or .xlsx file.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace that file if it exists.")] = False,
    interval: Annotated[float | None, typer.Option(help="Its level, if not 0.9.")] = None,
    features: Features = None,
    rename: Rename = None,
    sheet: Sheet = None,
    more: More = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Predict for a table's rows. A file or a pipe gets the table with its predictions."""
    from app.cli.client import terminal
    from app.cli.client.connection import connect

    if output:
        _check_output(output, force=force, as_json=as_json)
    form = fields(more, rename, model=model, interval=interval, features=features, sheet=sheet)
    with connect(url) as service:
        if output:
            terminal.note(f"Wrote {output}, with {_save(service, form, table, output)}.")
        elif as_json or sys.stdout.isatty():
            reply = _with_intervals(service, form, table)
            terminal.as_json(reply) if as_json else _show_predictions(reply)
        else:
            service.send("/predict/table", form, {"file": table}, sys.stdout.buffer)


def _check_output(output: Path, *, force: bool, as_json: bool) -> None:
    faults = {
        "It does not go with --json.": as_json,
        "Its name must end in .csv or .xlsx.": output.suffix.lower() not in (".csv", ".xlsx"),
        f"There is no folder {output.parent}.": not output.parent.is_dir(),
        f"{output} exists. Name another, or add --force.": output.exists() and not force,
    }
    for fault in filter(faults.get, faults):
        raise typer.BadParameter(fault, param_hint="--output")


def _save(service: "Service", form: dict[str, Any], table: Path, output: Path) -> str:
    """The file appears only when it is whole."""
    with tempfile.TemporaryDirectory(prefix=f".{output.name}.", dir=output.parent) as folder:
        with (draft := Path(folder, "draft")).open("wb") as file:
            form |= {"format": output.suffix[1:].lower()}
            model: str = service.send("/predict/table", form, {"file": table}, file)
        draft.replace(output)
    return model


def _with_intervals(service: "Service", form: dict[str, Any], table: Path) -> Any:
    """With intervals, if the model can give them."""
    from app.cli.client.connection import Refusal

    try:
        return service.send("/predict", {"interval": USUAL_LEVEL} | form, {"file": table})
    except Refusal as refusal:
        if "interval" in form or refusal.problem not in ("not_transferred", "too_few_rows"):
            raise
    return service.send("/predict", form, {"file": table})


def _show_predictions(reply: dict[str, Any]) -> None:
    from app.cli.client import terminal

    names = [n for n in ("predictions", "lower", "upper", "outside", "imputed") if n in reply]
    rows = zip(
        reply.get("row_numbers", count(1)), *(reply[n][:ROWS_SHOWN] for n in names), strict=False
    )
    terminal.table(["Row", "Prediction", *map(str.title, names[1:])], rows)
    if (total := len(reply["predictions"])) > ROWS_SHOWN:
        terminal.say(f"These are {ROWS_SHOWN} of {total:,} rows. --output saves them all.")
    for warning in reply.get("warnings", ()):
        terminal.say(f"Warning: {warning}", "yellow")


def suggest(
    model: Model,
    table: Table,
    count: Annotated[int, typer.Option(help="How many will be measured as one batch.")] = 1,
    goal: Annotated[
        Literal["learn", "highest", "lowest"],
        typer.Option(help="To improve the model most, or to find that value."),
    ] = "learn",
    rename: Rename = None,
    sheet: Sheet = None,
    more: More = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Choose which of a table's rows to measure next."""
    from app.cli.client import terminal
    from app.cli.client.connection import connect, path

    form = fields(more, rename, count=count, goal=goal, sheet=sheet)
    with connect(url) as service:
        reply = service.send(path("models", model, "suggestions"), form, {"file": table})
    if as_json:
        terminal.as_json(reply)
        return
    names = list(reply["values"][0])[:8]
    chosen = zip(reply["row_numbers"], reply["values"], reply["predictions"], strict=True)
    rows = ([number, *map(values.get, names), predicted] for number, values, predicted in chosen)
    terminal.table(["Row", *names, "Prediction"], rows)


def models(
    model: Annotated[str | None, typer.Argument(help="One to show, with its report.")] = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """List every version of every model, or show one."""
    from app.cli.client import terminal
    from app.cli.client.connection import connect, path

    with connect(url) as service:
        if model:
            reply = service.call("GET", path("models", model))
        else:
            reply = {"models": service.every("models")}
    if as_json:
        terminal.as_json(reply)
        return
    terminal.table(
        ["Model", "Kind", "Columns", "Target", "Sources", "Aliases", "Made"],
        (
            [
                reference_of(one),
                *map(one.get, ("kind", "feature_count", "target", "sources", "aliases")),
                terminal.when(one["created_at"]),
            ]
            for one in ([reply] if model else reply["models"])
        ),
    )
    if model:
        print()
        if names := reply["features"]:
            terminal.say(f"It reads {terminal.plain(names[:30])}{', ...' * (len(names) > 30)}.")
        for text in filter(None, [*reply["notes"], reply["stopped"]]):
            terminal.say(text)
        if reply["report"]:
            terminal.report(reply["report"])
