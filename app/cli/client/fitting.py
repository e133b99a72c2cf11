"""`taurho register`, `transfer`, `refit` and `jobs`."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
    name_from,
    reference_of,
)

if TYPE_CHECKING:
    from app.cli.client.connection import Service

JOBS, UNFINISHED, POLL_SECONDS = "transfer-jobs", ("queued", "running"), 0.25
AllowData = Annotated[
    bool, typer.Option("--allow-training-data", help="Take a model that holds its training rows.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show what would be used, and fit nothing.")
]


def register(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A model or a summary.")
    ],
    name: Annotated[str | None, typer.Option(help="By default, the file's.")] = None,
    features: Features = None,
    check: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Rows with their `prediction`.")
    ] = None,
    allow_training_data: AllowData = False,
    more: More = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Store a model file as a source, and print its `name:version`."""
    from app.cli.client import terminal
    from app.cli.client.connection import connect

    form = fields(more, features=features, allow_training_data=allow_training_data)
    with connect(url, creates=True) as service:
        form["name"] = name or _own_name(service, file, is_source=True)
        made = _register(service, file, form, check)
    terminal.as_json(made) if as_json else print(reference_of(made))


def _register(
    service: "Service", file: Path, form: dict[str, Any], check: Path | None = None
) -> Any:
    from app.cli.client import terminal

    made = service.send("/source-models", form, {"file": file, "check": check})
    for text in made["notes"]:
        terminal.note(f"{file.name}: {text}")
    return made


def transfer(
    sources: Annotated[list[str], typer.Argument(help="Model files, or stored models' names.")],
    table: Table,
    target: Annotated[str | None, typer.Option(help="The column to predict.")] = None,
    name: Annotated[
        str | None, typer.Option(help="The new model's. By default, the table's.")
    ] = None,
    group: Annotated[str | None, typer.Option(help="A column that marks replicates.")] = None,
    features: Features = None,
    rename: Rename = None,
    sheet: Sheet = None,
    unlabelled: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="For summaries: more rows.")
    ] = None,
    allow_training_data: AllowData = False,
    dry_run: DryRun = False,
    more: More = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Adapt models to a table of measurements, and say whether they helped."""
    from app.cli.client.connection import Refusal, connect, path

    is_file = {one: Path(one).is_file() for one in sources}
    if absent := [one for one in sources if os.sep in one and not is_file[one]]:
        raise typer.BadParameter(f"There is no file {absent[0]!r}.")
    form = fields(
        more, rename, target=target, group=group, features=features, sheet=sheet, dry_run=dry_run
    )
    registered: dict[str, str] = {}
    with connect(url, creates=any(is_file.values()), fits=not dry_run) as service:
        name = name or _own_name(service, table, is_source=False)
        try:
            for file in filter(is_file.get, is_file):
                own = _own_name(service, Path(file), is_source=True, taken=name)
                source = fields(None, name=own, allow_training_data=allow_training_data)
                registered[file] = reference_of(_register(service, Path(file), source))
            form |= {"name": name, "sources": [registered.get(one, one) for one in sources]}
            reply = service.send(path(JOBS), form, {"file": table, "unlabelled": unlabelled})
            _conclude(service, reply, as_json=as_json)
            if reply.get("id"):
                registered.clear()
        finally:
            # Sources that were stored for a model which was not made.
            for reference in registered.values():
                with suppress(Refusal):
                    service.call("DELETE", path("models", reference))


def _own_name(service: "Service", file: Path, *, is_source: bool, taken: str | None = None) -> str:
    """The file's, unless a source would then take a transferred model's place, or the reverse."""
    name = name_from(file)
    newest = service.call("GET", "/models", params={"name": name, "limit": 1})["models"]
    if name == taken or any(bool(model["sources"]) == is_source for model in newest):
        return f"{name}-{'source' if is_source else 'transferred'}"
    return name


def refit(
    model: Model,
    table: Table,
    rename: Rename = None,
    sheet: Sheet = None,
    dry_run: DryRun = False,
    more: More = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Add measurements to a transferred model, as its next version."""
    from app.cli.client.connection import connect, path

    form = fields(more, rename, sheet=sheet, dry_run=dry_run)
    with connect(url, fits=not dry_run) as service:
        reply = service.send(path("models", model, "refit"), form, {"file": table})
        _conclude(service, reply, as_json=as_json)


def _conclude(service: "Service", reply: dict[str, Any], *, as_json: bool) -> None:
    """Show a dry run, or see a job through. Ctrl-C cancels it."""
    from app.cli.client import terminal
    from app.cli.client.connection import Refusal, path

    if "id" not in reply:
        terminal.as_json(reply) if as_json else terminal.usage(reply["table"])
        return
    try:
        job = _followed(service, reply)
    except KeyboardInterrupt:
        try:
            job = service.call("POST", path(JOBS, reply["id"], "cancel"))
        except Refusal:  # It has just ended.
            job = service.call("GET", path(JOBS, reply["id"]))
        else:
            terminal.note("The job is cancelled.")
            raise
    _show(job, as_json=as_json)


def _followed(service: "Service", job: dict[str, Any]) -> dict[str, Any]:
    from app.cli.client import terminal
    from app.cli.client.connection import path

    with terminal.progress() as bars:
        bar = bars.add_task("", total=1)
        while job["status"] in UNFINISHED:
            stage = "Waiting for a worker" if job["status"] == "queued" else "Fitting"
            bars.update(bar, description=stage, completed=job["progress"])
            job = service.call("GET", path(JOBS, job["id"]), params={"wait": POLL_SECONDS})
    return job


def _show(job: dict[str, Any], *, as_json: bool) -> None:
    from app.cli.client import terminal
    from app.cli.client.connection import Refusal

    if as_json:
        terminal.as_json(job)
    elif job["model"]:
        if job["report"]:
            terminal.report(job["report"])
        terminal.say(f"Made {job['model']}. Next: taurho predict {job['model']} NEW_ROWS.csv")
    elif job["status"] not in ("failed", "cancelled"):
        terminal.say(f"The job for {job['name']}: {job['status']}, {job['progress']:.0%}.")
    if job["error"]:
        raise Refusal(job["error"]["code"], job["error"]["detail"])
    if job["status"] == "cancelled":
        sys.exit("The job was cancelled.")


def jobs(
    job_id: Annotated[str | None, typer.Argument(metavar="[ID]")] = None,
    status: Annotated[str | None, typer.Option(help="List only these, such as `failed`.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 20,
    wait: Annotated[bool, typer.Option("--wait", help="Follow that job to its end.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop that job.")] = False,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """List the newest jobs, or show one."""
    from app.cli.client import terminal
    from app.cli.client.connection import connect, path

    if (wait or cancel) and not job_id:
        raise typer.BadParameter("--wait and --cancel need a job's ID.")
    with connect(url, fits=wait) as service:
        if job_id and cancel:
            job = service.call("POST", path(JOBS, job_id, "cancel"))
            terminal.as_json(job) if as_json else print("The job is cancelled.")
        elif job_id:
            job = service.call("GET", path(JOBS, job_id))
            _show(_followed(service, job) if wait else job, as_json=as_json)
        else:
            found = service.call("GET", path(JOBS), params=fields(None, status=status, limit=limit))
            terminal.as_json(found) if as_json else _list(found["jobs"])


def _list(found: list[dict[str, Any]]) -> None:
    from app.cli.client import terminal

    def row(job: dict[str, Any]) -> list[object]:
        result = job["error"]["code"] if job["error"] else job["model"]
        return [job["id"], job["name"], job["status"], result, terminal.when(job["created_at"])]

    terminal.table(["Job", "Name", "Status", "Result", "Submitted"], map(row, found))
