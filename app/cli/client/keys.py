"""`taurho keys`. Without --url it works on the store itself, so that a lost key can be replaced."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any

import typer

from app.cli.client.options import Json, Url, fields
from app.cli.context import existing_store, in_a_line, read_settings

cli = typer.Typer(help="Create, list and revoke keys.", no_args_is_help=True)


def _on_store(function: Callable[..., Any], *arguments: object) -> Any:
    from app.storage.changes import settled

    with in_a_line():
        return asyncio.run(settled(function, existing_store(read_settings()), *arguments))


@cli.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what it is for.")],
    access: Annotated[str | None, typer.Option(help="`predict` (the default) or `full`.")] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="Limits it to this name. Repeat it for more.")
    ] = None,
    study: Annotated[
        str | None, typer.Option(help="Limits it to asking and answering there.")
    ] = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    from app.cli.client import terminal
    from app.cli.client.connection import connect

    request = fields(None, name=name, access=access, models=model, study=study)
    if url:
        with connect(url) as service:
            made = service.call("POST", "/keys", json=request)
    else:
        from app.access import keys
        from app.admin.schemas import KeyRequest
        from app.http.bodies import validated

        with in_a_line():
            asked = validated(KeyRequest, request)
        made = _on_store(keys.create, asked.name, asked.access, asked.models, asked.study)
        made = made.model_dump(mode="json")
    terminal.note(f"Its id is {made['id']}.")
    terminal.as_json(made) if as_json else print(made["key"])


@cli.command("list")
def list_keys(url: Url = None, as_json: Json = False) -> None:
    """Show each key's id, state, access and name."""
    from app.cli.client import terminal
    from app.cli.client.connection import connect

    if url:
        with connect(url) as service:
            found = service.every("keys")
    else:
        from app.access import keys

        found = [key.model_dump(mode="json") for key in _on_store(keys.read, None).values()]
    if as_json:
        terminal.as_json({"keys": found})
        return
    terminal.table(
        ["Id", "State", "Access", "Name", "Limited to"],
        (
            [
                k["id"],
                "revoked" if k["revoked_at"] else "active",
                k["access"],
                k["name"],
                k["study"] or k["models"],
            ]
            for k in found
        ),
    )


@cli.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID")], url: Url = None) -> None:
    """Make every process refuse a key from now on."""
    from app.cli.client.connection import connect, path

    if url:
        with connect(url) as service:
            service.call("DELETE", path("keys", key_id))
    else:
        from app.access import keys

        _on_store(keys.revoke, key_id)
