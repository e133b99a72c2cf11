"""What every command starts with. Libraries are imported late, so that `--help` is quick."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.settings import Settings
    from app.storage.store import Store


def read_settings() -> "Settings":
    from pydantic import ValidationError

    from app.settings import Settings

    os.umask(0o077)  # The store holds users' rows.
    try:
        return Settings()
    except ValidationError as error:
        sys.exit(
            "\n".join(f"TAURHO_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        )


@contextmanager
def in_a_line() -> Iterator[None]:
    """End the command with a line, not a traceback, at a failure that the user can act on."""
    try:
        yield
    except Exception as error:
        from app.errors import Problem
        from app.storage.outages import outage_of

        if isinstance(problem := outage_of(error) or error, Problem | OSError):
            sys.exit(str(problem))
        raise


def require_store(settings: "Settings") -> None:
    """A mistyped folder must not pass for an empty store."""
    from app.settings import DATABASE

    if not settings.database_url and not (settings.store / DATABASE).exists():
        sys.exit(f"{settings.store} has no store. Start `taurho serve` first, or set TAURHO_STORE.")


def existing_store(settings: "Settings") -> "Store":
    from app.storage.migrate import open_store

    require_store(settings)
    return open_store(settings)
