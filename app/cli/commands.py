"""The `taurho` command. Each command imports what it needs, so that `--help` is quick."""

import io
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.client import fitting, keys, using
from app.cli.context import existing_store, in_a_line, read_settings
from app.cli.summarize import summarize

if TYPE_CHECKING:
    from app.settings import Settings

cli = typer.Typer(
    help="Adapt someone else's regression model to a few new measurements, and serve it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    fitting.transfer,
    using.predict,
    using.suggest,
    fitting.refit,
    fitting.register,
    using.models,
    fitting.jobs,
    summarize,
):
    cli.command(rich_help_panel="Models")(command)
cli.add_typer(keys.cli, name="keys")


@cli.callback()
def _every_command() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Users' names may be beyond the locale.
        sys.stdout.reconfigure(errors="backslashreplace")


def _set_up_service() -> "Settings":
    from app import logs

    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # A closed terminal is a clean stop.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    settings = read_settings()
    logs.set_up(settings.log_level)
    return settings


@cli.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    worker: Annotated[bool, typer.Option(help="Run a worker for jobs beside the API.")] = True,
    workers: Annotated[int, typer.Option(min=1, max=256, help="How many API processes.")] = 1,
) -> None:
    """Serve the API and the page."""
    from app.cli.serve import run_api

    run_api(_set_up_service(), host, port, with_worker=worker, processes=workers)


@cli.command(hidden=True)
def api(listener: int, parent: Annotated[int, typer.Option()]) -> None:
    """An API process of another command."""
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
    """Print the first key, which has full access."""
    from app.access.first import existing_key

    settings = read_settings()
    if not (found := existing_key(settings)):
        sys.exit(f"{settings.store} has no key. Start `taurho serve` first, or set TAURHO_STORE.")
    print(found)


@cli.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file, such as store.zip.")]) -> None:
    """Write all models, studies, jobs and keys to one file. The service may be running."""
    from app.admin.backup import back_up

    settings = read_settings()
    if not file.parent.is_dir():
        sys.exit(f"There is no folder {file.parent}.")
    with in_a_line():
        faults = back_up(existing_store(settings), settings, file)
    if faults:
        sys.exit("\n".join([*faults, f"{file} holds all the rest."]))
    print(file)


@cli.command()
def restore(file: Annotated[Path, typer.Argument(help="From `taurho backup`.")]) -> None:
    """Fill a new store from a backup. Its unfinished jobs are queued again."""
    from app.admin import restore

    with in_a_line():
        lacking = restore.restore(read_settings(), file)
    if lacking:
        sys.exit(f"Restored, but files of {', '.join(lacking)} were damaged before the backup.")
    print("Restored.")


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
