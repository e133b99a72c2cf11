"""The `taurho` command. Each command imports what it needs, so that `--help` is quick."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from app.settings import Settings

cli = typer.Typer(
    help="Adapt someone else's regression model to a few new measurements, and serve it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _settings() -> "Settings":
    from pydantic import ValidationError

    from app.settings import Settings

    try:
        return Settings()
    except ValidationError as error:
        sys.exit(
            "\n".join(f"TAURHO_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        )


def _set_up_service() -> "Settings":
    from app import logs

    os.umask(0o077)  # The store holds users' rows.
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # A closed terminal is a clean stop.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    settings = _settings()
    logs.set_up(settings.log_level)
    return settings


@cli.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    worker: Annotated[bool, typer.Option(help="Run a worker for jobs beside the API.")] = True,
    workers: Annotated[int, typer.Option(min=1, max=256, help="How many API processes.")] = 1,
) -> None:
    """Serve the API."""
    from app.cli.serve import run_api

    run_api(_set_up_service(), host, port, with_worker=worker, processes=workers)


@cli.command(hidden=True)
def api(listener: int, parent: Annotated[int, typer.Option()]) -> None:
    """One of the further processes of `serve --workers`."""
    from app.cli.serve import join_api

    join_api(_set_up_service(), listener, parent)


@cli.command()
def worker(
    heartbeat: Annotated[
        Path | None, typer.Option(help="A file to touch while healthy, for a health check.")
    ] = None,
    parent: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run jobs for an API that was started with --no-worker."""
    from app.cli.work import run_worker

    run_worker(_set_up_service(), heartbeat, parent)


@cli.command()
def key() -> None:
    """Print the API key."""
    from app.access.key import existing_key

    settings = _settings()
    if not (found := existing_key(settings)):
        sys.exit(f"{settings.store} has no key. Start `taurho serve` first, or set TAURHO_STORE.")
    print(found)


@cli.command()
def example(folder: Annotated[Path, typer.Argument()] = Path("example")) -> None:
    """Write a partner's model, a lab's measurements and new rows, to try the API with."""
    from app.demo.files import NAMES, make

    paths = [folder / name for name in NAMES]
    if taken := [path for path in paths if path.exists()]:
        sys.exit(f"{taken[0]} exists. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in zip(paths, make(), strict=True):
        path.write_bytes(content)
        print(path)
