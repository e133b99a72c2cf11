"""The stored models: publishing, finding and deleting their versions."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from app.errors import Conflict, NotFound, listed, quoted
from app.models.manifest import MANIFEST, Manifest
from app.models.references import Reference
from app.storage import blobs
from app.storage.changes import changing
from app.storage.store import Store
from app.storage.tables import aliases, jobs, models, names, uses

ENTRIES = sa.select(models.c.name, models.c.version, models.c.manifest, models.c.created_at)


@dataclass(frozen=True)
class Entry:
    reference: Reference
    manifest: Manifest
    created_at: datetime

    def read(self, store: Store, blob: str) -> bytes:
        return store.blobs.read(self.manifest.blobs[blob], str(self.reference))


def _entry(row: sa.Row[*tuple[Any, ...]]) -> Entry:
    manifest = MANIFEST.validate_python(row.manifest)
    return Entry(Reference(row.name, row.version), manifest, row.created_at)


def matching(table: sa.Table, reference: Reference) -> sa.ColumnElement[bool]:
    named = table.c.name == reference.name
    if reference.alias:
        its = (aliases.c.name == reference.name) & (aliases.c.alias == reference.alias)
        return named & table.c.version.in_(sa.select(aliases.c.version).where(its))
    return named if reference.version is None else named & (table.c.version == reference.version)


def unknown(reference: Reference) -> NotFound:
    return NotFound("unknown_model", f"There is no model {quoted(str(reference))}.")


def _newest(
    store: Store, query: sa.Select[*tuple[Any, ...]], reference: Reference
) -> sa.Row[*tuple[Any, ...]]:
    query = query.where(matching(models, reference)).order_by(models.c.version.desc()).limit(1)
    with store.engine.connect() as connection:
        if (row := connection.execute(query).first()) is None:
            raise unknown(reference)
    return row


def resolve(store: Store, reference: Reference) -> Reference:
    """The exact version that a reference means now."""
    return Reference(reference.name, _newest(store, sa.select(models.c.version), reference).version)


def find(store: Store, reference: Reference) -> Entry:
    return _entry(_newest(store, ENTRIES, reference))


def lineage(store: Store, manifest: Manifest) -> list[str]:
    """Its sources, then theirs, and so on."""
    found = list(manifest.source_references)
    for model in found:
        theirs = find(store, Reference.parse(model)).manifest.source_references
        found.extend(source for source in theirs if source not in found)
    return found


def report(store: Store, reference: Reference) -> dict[str, Any] | None:
    found: dict[str, Any] | None = _newest(store, sa.select(models.c.report), reference).report
    return found


def entries(store: Store, *, name: str | None, limit: int, offset: int) -> list[Entry]:
    query = ENTRIES if name is None else ENTRIES.where(models.c.name == name)
    query = query.order_by(models.c.name, models.c.version.desc()).limit(limit).offset(offset)
    with store.engine.connect() as connection:
        return [_entry(row) for row in connection.execute(query)]


def newest_entries(store: Store) -> list[Entry]:
    """The newest version of every name."""
    newest = sa.select(models.c.name, sa.func.max(models.c.version)).group_by(models.c.name)
    query = ENTRIES.where(sa.tuple_(models.c.name, models.c.version).in_(newest))
    with store.engine.connect() as connection:
        return [_entry(row) for row in connection.execute(query.order_by(models.c.name))]


def meanings(store: Store, of_names: Collection[str]) -> dict[Reference, Reference]:
    """Every reference with one of these names, and the exact version that it means."""
    found = {}
    versions = sa.select(models.c.name, models.c.version).where(models.c.name.in_(of_names))
    with store.engine.connect() as connection:
        for name, version in connection.execute(versions.order_by(models.c.version)):
            found[Reference(name)] = found[Reference(name, version)] = Reference(name, version)
        for row in connection.execute(aliases.select().where(aliases.c.name.in_(of_names))):
            found[Reference(row.name, alias=row.alias)] = Reference(row.name, row.version)
    return found


def users_of_remotes(store: Store) -> set[Reference]:
    """The transferred models that name a remote source."""
    # Not in SQL, since PostgreSQL cannot look into JSON in which some text holds a NUL.
    used = ENTRIES.where(
        sa.tuple_(models.c.name, models.c.version).in_(sa.select(uses.c.name, uses.c.version))
    )
    with store.engine.connect() as connection:
        rows = connection.execute(used)
        remote = {(row.name, row.version) for row in rows if row.manifest["kind"] == "remote"}
        users = (u.used_by for u in connection.execute(uses.select()) if u[:2] in remote)
        return {Reference.parse(user) for user in users if ":" in user}


def publish(
    connection: sa.Connection, name: str, manifest: Manifest, report: dict[str, Any] | None = None
) -> Reference:
    """Add the name's next version, within `changing`. Its blobs must have been staged."""
    blobs.keep(connection, manifest.blobs.values())
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    version = connection.execute(
        insert(names)
        .values(name=name, last_version=1)
        .on_conflict_do_update(
            index_elements=["name"], set_={"last_version": names.c.last_version + 1}
        )
        .returning(names.c.last_version)
    ).scalar_one()
    row = {"name": name, "version": version, "manifest": manifest.model_dump(), "report": report}
    connection.execute(models.insert(), row)
    reference = Reference(name, version)
    hold(connection, manifest.source_references, str(reference))
    return reference


def hold(connection: sa.Connection, sources: Iterable[str], user: str) -> None:
    """Keep these exact versions from being deleted, until `release`."""
    for source in map(Reference.parse, sources):
        try:
            connection.execute(uses.insert(), {**source.key, "used_by": user})
        except sa.exc.IntegrityError as error:
            raise Conflict("source_deleted", f"The source {source} has been deleted.") from error


def release(connection: sa.Connection, user: str) -> None:
    connection.execute(uses.delete().where(uses.c.used_by == user))


def delete(store: Store, reference: Reference) -> None:
    """Delete one version or, for a bare name, all of them."""
    with changing(store) as connection:
        # On PostgreSQL the lock makes a new user wait. SQLite has only one writer.
        query = ENTRIES.where(matching(models, reference)).with_for_update()
        doomed = [_entry(row) for row in connection.execute(query)]
        if not doomed:
            raise unknown(reference)
        pointing = sa.select(aliases.c.alias).where(matching(aliases, reference))
        if found := [f"{reference.name}@{alias}" for alias in connection.scalars(pointing)]:
            raise Conflict(
                "version_aliased",
                f"{listed(found)} points at {reference}. Move or remove it first.",
            )
        for entry in doomed:
            release(connection, str(entry.reference))
        users = sa.select(uses.c.used_by).where(matching(uses, reference)).distinct()
        if found := sorted(connection.scalars(users)):
            raise Conflict(
                "source_in_use",
                f"{reference} is a source of {listed(found)}. Delete or cancel those first.",
            )
        versions = [entry.reference.version for entry in doomed]
        connection.execute(
            models.delete().where(models.c.name == reference.name, models.c.version.in_(versions))
        )
        # A job's report is drawn from the rows, and may quote them.
        made = jobs.c.model.in_([str(entry.reference) for entry in doomed])
        connection.execute(jobs.update().where(made).values(report=None))
        files = [blob for entry in doomed for blob in entry.manifest.blobs.values()]
        blobs.let_go(connection, files)
    store.blobs.discard(files)
    store.scrub()
