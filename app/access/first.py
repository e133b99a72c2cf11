"""Where the first key comes from: a setting, or else a file in the store."""

import os
import secrets
from contextlib import suppress

from app.settings import Settings
from app.storage.folder import write_durably


def existing_key(settings: Settings) -> str | None:
    if settings.api_key:
        return settings.api_key.get_secret_value()
    with suppress(FileNotFoundError):
        return settings.key_file.read_text().strip()
    return None


def ensure_key(settings: Settings) -> str:
    """The key, which is made and saved in the store if there is none."""
    if settings.api_key:
        # A key that the setting has replaced must not come back with a backup or a later start.
        with suppress(FileNotFoundError):
            if (file := settings.key_file).read_text().strip() != existing_key(settings):
                file.unlink()
    if existing_key(settings) is None:
        # Linking a finished file means that processes which start together agree on one key.
        draft = settings.key_file.with_suffix(f".{secrets.token_hex(4)}")
        write_durably(draft, f"{secrets.token_urlsafe(32)}\n".encode())
        with suppress(FileExistsError):
            os.link(draft, settings.key_file)
        draft.unlink()
    if not (key := existing_key(settings)):
        raise SystemExit(f"{settings.key_file} is empty. Delete it to get a new key.")
    return key
