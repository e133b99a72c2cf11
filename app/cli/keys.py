"""`taurho keys`. It works on the store itself, so it needs neither a key nor a running service."""

import asyncio
import sys
from typing import Annotated

import typer

from app.cli.context import existing_store, in_a_line, read_settings

cli = typer.Typer(help="Create, list and revoke keys.", no_args_is_help=True)


@cli.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what it is for.")],
    access: Annotated[str | None, typer.Option(help="`predict` (the default) or `full`.")] = None,
    study: Annotated[
        str | None, typer.Option(help="Limits it to asking and answering there.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="Limits it to this name. Repeat it for more.")
    ] = None,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    from app.access import keys
    from app.admin.schemas import KeyRequest
    from app.http.bodies import validated
    from app.storage.changes import settled

    with in_a_line():
        given = {"name": name, "access": access, "models": model, "study": study}
        asked = validated(KeyRequest, {field: v for field, v in given.items() if v is not None})
        store = existing_store(read_settings())
        made = asyncio.run(
            settled(keys.create, store, asked.name, asked.access, asked.models, asked.study)
        )
    print(f"Its id is {made.id}.", file=sys.stderr)
    print(made.key)


@cli.command("list")
def list_keys() -> None:
    """Show each key's id, state, access and name."""
    from app.access import keys

    settings = read_settings()
    with in_a_line():
        found = keys.read(existing_store(settings), None)
    for key in found.values():
        state = "revoked" if key.revoked_at else "active"
        models = (
            f"  ({key.study or ', '.join(key.models or ())})" if key.models or key.study else ""
        )
        print(f"{key.id:12}  {state:7}  {key.access:7}  {key.name}{models}")


@cli.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Make every process refuse a key from now on."""
    from app.access import keys
    from app.storage.changes import settled

    settings = read_settings()
    with in_a_line():
        asyncio.run(settled(keys.revoke, existing_store(settings), key_id))
