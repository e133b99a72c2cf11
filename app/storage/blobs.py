"""Immutable files beside the database. Users' text never reaches a path.

A blob that no row points to is noted as loose: from before it is written until its row is
committed, and from its row's deletion until it is gone. Only those are ever deleted, so a database
that is paired with the wrong files destroys none of them.
"""

import hashlib
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Protocol

import sqlalchemy as sa
from pydantic import BaseModel, Field

from app.errors import Damaged, Unavailable
from app.storage.outages import OUTAGES
from app.storage.tables import loose_blobs as loose
from app.storage.tables import now

DELETED_AT_ONCE = 1000


class Blob(BaseModel, frozen=True):
    key: str = Field(pattern=r"^[0-9a-f]{32}$")
    size: int
    sha256: str

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


class Files(Protocol):
    def check(self) -> None:
        """At a service's start: make sure that files can be kept here."""

    def put(self, key: str, content: bytes) -> None: ...

    def get(self, key: str) -> bytes | None: ...

    def delete(self, key: str) -> None: ...


class Blobs:
    def __init__(self, files: Files, engine: sa.Engine) -> None:
        self.files, self._engine = files, engine

    @contextmanager
    def staged(self, contents: Mapping[str, bytes]) -> Iterator[dict[str, Blob]]:
        """Write blobs for the rows that the block will commit, with `keep`."""
        blobs = {
            name: Blob(key=uuid.uuid4().hex, size=len(one), sha256=hashlib.sha256(one).hexdigest())
            for name, one in contents.items()
        }
        with self._engine.begin() as connection:
            _note(connection, blobs.values(), doomed=False)
        try:
            for name, blob in blobs.items():
                self.files.put(blob.key, contents[name])
            yield blobs
        except Exception:
            self.discard(blobs.values())
            raise

    def read(self, blob: Blob, owner: str) -> bytes:
        if (content := self.files.get(blob.key)) is None or not blob.matches(content):
            raise Damaged(
                "damaged_blob",
                f"The stored file {blob.key} of {owner} is "
                f"{'missing' if content is None else 'damaged'}. Put it back from a backup, or "
                "delete what needs it.",
            )
        return content

    def discard(self, blobs: Iterable[Blob]) -> None:
        """Delete those of them that are loose. What fails is left to the sweep."""
        if keys := [blob.key for blob in blobs]:
            with suppress(*OUTAGES, OSError):
                self._delete(loose.c.key.in_(keys))

    def sweep(self, seconds: float) -> None:
        """Delete what killed processes left. A blob gets these seconds to be given its row."""
        self._delete(loose.c.doomed | (loose.c.since < now() - timedelta(seconds=seconds)))

    def _delete(self, which: sa.ColumnElement[bool]) -> None:
        with self._engine.begin() as connection:
            found = connection.execute(loose.select().where(which)).all()
            keys = [row.key for row in found]
            if not all(row.doomed for row in found):
                # Once this is committed, `keep` refuses them.
                doom = loose.update().where(which).values(doomed=True)
                keys = list(connection.scalars(doom.returning(loose.c.key)))
        for start in range(0, len(keys), DELETED_AT_ONCE):
            for key in (some := keys[start : start + DELETED_AT_ONCE]):
                self.files.delete(key)
            with self._engine.begin() as connection:
                connection.execute(loose.delete().where(loose.c.key.in_(some)))


def keep(connection: sa.Connection, blobs: Iterable[Blob]) -> None:
    """In the transaction that adds the rows which point to these staged blobs."""
    if keys := [blob.key for blob in blobs]:
        kept = connection.execute(loose.delete().where(loose.c.key.in_(keys), ~loose.c.doomed))
        if kept.rowcount < len(keys):
            raise Unavailable("storage_unavailable", "Storing a file took too long. Try again.")


def let_go(connection: sa.Connection, blobs: Iterable[Blob]) -> None:
    """In the transaction that deletes their rows. `Blobs.discard` follows it."""
    _note(connection, blobs, doomed=True)


def _note(connection: sa.Connection, blobs: Iterable[Blob], *, doomed: bool) -> None:
    if rows := [{"key": blob.key, "doomed": doomed} for blob in blobs]:
        connection.execute(loose.insert(), rows)
