"""The stored keys. Only their digests are kept: a key is too long to be guessed from one."""

import hashlib
import secrets
from contextlib import suppress
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from app.errors import NotFound, quoted
from app.storage.changes import changing
from app.storage.store import Store
from app.storage.tables import keys, now

Access = Literal["full", "predict", "study"]
ALLOWED = {"predict": "predict", "study": "ask for questions and send answers in its study"}
FIRST = "first"


class Key(BaseModel):
    id: str
    name: str = Field(description="Who or what it is for.")
    access: Access
    models: list[str] | None = Field(description="The names that it is limited to, if it is.")
    study: str | None = Field(None, description="The one in which it may ask and answer.")
    created_at: datetime | None = Field(description="Null for the first key.")
    revoked_at: datetime | None = None


class NewKey(Key):
    key: str = Field(description="Shown only here.")


FIRST_KEY = Key(id=FIRST, name="the first key", access="full", models=None, created_at=None)


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def create(
    store: Store, name: str, access: Access, models: list[str] | None, study: str | None
) -> NewKey:
    made = NewKey(
        id=secrets.token_hex(6),
        name=name,
        access=access,
        models=models and sorted(set(models)),
        study=study,
        created_at=now(),
        key=f"taurho_{secrets.token_urlsafe(32)}",
    )
    row = made.model_dump(exclude={"key"}) | {"digest": digest(made.key.encode())}
    with changing(store) as connection:
        connection.execute(keys.insert(), row)
    return made


def note_first(store: Store, first: str) -> None:
    """It is a setting of each process. With a row, it can be revoked from anywhere."""
    ours = digest(first.encode())
    with suppress(sa.exc.IntegrityError), store.engine.begin() as connection:
        if connection.scalar(sa.select(keys.c.id).where(keys.c.digest == ours)) is None:
            connection.execute(keys.insert(), FIRST_KEY.model_dump() | {"digest": ours})


def read(store: Store, first: str | None) -> dict[str, Key]:
    """By digest, oldest first. One first key is listed: `first`, or else one not yet revoked."""
    with store.engine.connect() as connection:
        rows = connection.execute(keys.select().order_by(keys.c.created_at))
        stored = {row.digest: Key(**row._mapping) for row in rows}
    firsts = {found: key for found, key in stored.items() if key.id == FIRST}
    if first:
        ours = [digest(first.encode())]
    else:
        ours = sorted(firsts, key=lambda found: bool(firsts[found].revoked_at))[:1]
    others = {found: key for found, key in stored.items() if found not in firsts}
    return {found: firsts.get(found, FIRST_KEY) for found in ours} | others


def revoke(store: Store, key_id: str) -> None:
    """`first` revokes every first key that some process has been started with."""
    if all(key.id != key_id for key in read(store, None).values()):
        raise NotFound("unknown_key", f"No key has the id {quoted(key_id, 16)}.")
    with changing(store) as connection:
        update = keys.update().where(keys.c.id == key_id, keys.c.revoked_at.is_(None))
        connection.execute(update.values(revoked_at=now()))
