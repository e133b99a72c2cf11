"""Names such as `lab@production`, which point at one version until they are moved."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa
from pydantic import BaseModel, Field

from app.errors import Conflict, NotFound
from app.models import catalogue
from app.models.references import Reference
from app.storage.changes import changing
from app.storage.store import Store
from app.storage.tables import aliases, models, now

MOST_EARLIER = 20


class Alias(BaseModel):
    name: str
    alias: str
    version: int
    earlier: list[int] = Field(description="Where it pointed before, the latest first.")
    moved_at: datetime


def _this(reference: Reference) -> sa.ColumnElement[bool]:
    return (aliases.c.name == reference.name) & (aliases.c.alias == reference.alias)


def _read(connection: sa.Connection, reference: Reference) -> Alias | None:
    row = connection.execute(aliases.select().where(_this(reference))).first()
    return Alias(**row._mapping) if row else None


def _unknown(reference: Reference) -> NotFound:
    return NotFound("unknown_alias", f"There is no alias {reference}.")


def _point(
    connection: sa.Connection, reference: Reference, version: int, earlier: list[int]
) -> Alias:
    moved = Alias(
        name=reference.name,
        alias=str(reference.alias),
        version=version,
        earlier=earlier[:MOST_EARLIER],
        moved_at=now(),
    )
    connection.execute(aliases.delete().where(_this(reference)))
    connection.execute(aliases.insert(), moved.model_dump())
    return moved


def _exists(connection: sa.Connection, name: str, version: int) -> bool:
    query = sa.select(models.c.name).where(catalogue.matching(models, Reference(name, version)))
    return connection.scalar(query) is not None


def move(store: Store, reference: Reference, version: int) -> Alias:
    with changing(store) as connection:
        if not _exists(connection, reference.name, version):
            raise catalogue.unknown(Reference(reference.name, version))
        if not (before := _read(connection, reference)):
            return _point(connection, reference, version, [])
        if before.version == version:
            return before
        return _point(connection, reference, version, [before.version, *before.earlier])


def roll_back(store: Store, reference: Reference) -> Alias:
    with changing(store) as connection:
        if not (before := _read(connection, reference)):
            raise _unknown(reference)
        if not before.earlier or not _exists(connection, reference.name, before.earlier[0]):
            fault = "has been deleted" if before.earlier else "is not known"
            raise Conflict(
                "no_earlier_version",
                f"The version that {reference} pointed at before {fault}. Move it to another.",
            )
        return _point(connection, reference, before.earlier[0], before.earlier[1:])


def remove(store: Store, reference: Reference) -> None:
    with changing(store) as connection:
        if not connection.execute(aliases.delete().where(_this(reference))).rowcount:
            raise _unknown(reference)


def of_names(store: Store, names: Collection[str]) -> list[Alias]:
    query = aliases.select().where(aliases.c.name.in_(names)).order_by(aliases.c.alias)
    with store.engine.connect() as connection:
        return [Alias(**row._mapping) for row in connection.execute(query)]


def by_version(store: Store, names: Collection[str]) -> dict[Reference, list[str]]:
    found = defaultdict(list)
    for alias in of_names(store, names):
        found[Reference(alias.name, alias.version)].append(alias.alias)
    return found
