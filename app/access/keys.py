"""The stored keys. Only their digests are kept: a key is too long to be guessed from one."""

import hashlib
import secrets
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from app.errors import NotFound, quoted
from app.storage.changes import changing
from app.storage.store import Store
from app.storage.tables import keys, now

Access = Literal["full", "predict"]
FIRST = "first"


class Key(BaseModel):
    id: str
    name: str = Field(description="Who or what it is for.")
    access: Access
    models: list[str] | None = Field(description="The names that it is limited to, if it is.")
    created_at: datetime | None = Field(description="Null for the first key.")
    revoked_at: datetime | None = None


class NewKey(Key):
    key: str = Field(description="Shown only here.")


FIRST_KEY = Key(id=FIRST, name="the first key", access="full", models=None, created_at=None)


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def create(store: Store, name: str, access: Access, models: list[str] | None) -> NewKey:
    made = NewKey(
        id=secrets.token_hex(6),
        name=name,
        access=access,
        models=models and sorted(set(models)),
        created_at=now(),
        key=f"taurho_{secrets.token_urlsafe(32)}",
    )
    row = made.model_dump(exclude={"key"}) | {"digest": digest(made.key.encode())}
    with changing(store) as connection:
        connection.execute(keys.insert(), row)
    return made


def read(store: Store, first: str | None) -> dict[str, Key]:
    """By digest, oldest first. The first key is a setting, with a row only once it is revoked."""
    ours = digest(first.encode()) if first else None
    query = keys.select().where((keys.c.id != FIRST) | (keys.c.digest == ours))
    with store.engine.connect() as connection:
        rows = connection.execute(query.order_by(keys.c.created_at))
        stored = {row.digest: Key(**row._mapping) for row in rows}
    return {ours: FIRST_KEY} | stored if ours else stored


def revoke(store: Store, first: str | None, key_id: str) -> None:
    found = next((d for d, key in read(store, first).items() if key.id == key_id), None)
    if found is None:
        raise NotFound("unknown_key", f"No key has the id {quoted(key_id, 16)}.")
    this = keys.c.digest == found
    with changing(store) as connection:
        if connection.scalar(sa.select(keys.c.id).where(this)) is None:
            connection.execute(keys.insert(), FIRST_KEY.model_dump() | {"digest": found})
        update = keys.update().where(this, keys.c.revoked_at.is_(None))
        connection.execute(update.values(revoked_at=now()))
