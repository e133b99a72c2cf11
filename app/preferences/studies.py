"""Studies' rows in the database."""

from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from app.access import caller
from app.errors import Conflict, NotFound, quoted
from app.preferences.design import Design
from app.preferences.prior import Prior
from app.preferences.schemas import StudyView
from app.preferences.study import Catalogue, Study
from app.storage.npz import pack_arrays, unpack_arrays
from app.storage.store import Store
from app.storage.tables import answers, now, studies

HELD = 32


def unknown(name: str) -> NotFound:
    return NotFound("unknown_study", f"There is no study {quoted(name)}.")


def create(store: Store, study: Study) -> None:
    name, catalogue, prior = study.name, study.catalogue, study.inherited
    row = {
        "id": study.id,
        "name": name,
        "design": study.design.model_dump(),
        "items": catalogue and catalogue.items,
        "item_count": catalogue and len(catalogue.items),
        "catalogue": catalogue and pack_arrays(rows=catalogue.rows),
        "inherited": prior and prior.model_dump(),
    }
    try:
        with store.engine.begin() as connection:
            connection.execute(studies.insert(), row)
    except sa.exc.IntegrityError:
        raise Conflict(
            "study_exists", f"There is a study {quoted(name)} already. Use another name."
        ) from None


def find(store: Store, name: str) -> Study:
    """For the request in hand."""
    caller.require_study(name)
    query = sa.select(studies.c.id, studies.c.fits).where(studies.c.name == name)
    with store.engine.connect() as connection:
        row = connection.execute(query).first()
    if row is None:
        raise unknown(name)
    return _held(store, row.id, name, row.fits)


@lru_cache(HELD)
def _held(store: Store, study_id: str, name: str, fits: int) -> Study:
    return load(store, study_id, name)


def load(store: Store, study_id: str, name: str) -> Study:
    with store.engine.connect() as connection:
        row = (
            connection.execute(studies.select().where(studies.c.id == study_id)).mappings().first()
        )
    if row is None:
        raise unknown(name)
    catalogue = row["items"] and Catalogue(row["items"], unpack_arrays(row["catalogue"])["rows"])
    inherited, learnt = (row[field] and Prior(**row[field]) for field in ("inherited", "learnt"))
    return Study(study_id, name, Design(**row["design"]), catalogue, inherited, learnt)


def take_turn(connection: sa.Connection, study: Study) -> None:
    """Until the transaction ends, no other changes the study or its answers."""
    _update(connection, study, fits=studies.c.fits)


def publish(connection: sa.Connection, study: Study, prior: Prior, report: dict[str, Any]) -> None:
    values = {"learnt": prior.model_dump(), "report": report}
    _update(connection, study, fits=studies.c.fits + 1, fitted_at=now(), **values)


def _update(connection: sa.Connection, study: Study, **values: Any) -> None:
    update = studies.update().where(studies.c.id == study.id).values(values)
    if not connection.execute(update).rowcount:
        raise unknown(study.name)


def views(store: Store, *only: sa.ColumnElement[bool], limit: int, offset: int) -> list[StudyView]:
    def count(what: sa.ColumnElement[Any]) -> sa.ScalarSelect[int]:
        return (
            sa.select(sa.func.count(what)).where(answers.c.study == studies.c.id).scalar_subquery()
        )

    query = sa.select(
        *studies.c["name", "design", "item_count", "report", "fitted_at", "created_at"],
        studies.c.inherited.is_not(None).label("inherited"),
        count(answers.c.participant.distinct()).label("participants"),
        count(answers.c.id).label("answers"),
    )
    query = query.where(*only).order_by(studies.c.name).limit(limit).offset(offset)
    with store.engine.connect() as connection:
        return [StudyView(**row._mapping, **row.design) for row in connection.execute(query)]


def view(store: Store, name: str) -> StudyView:
    for found in views(store, studies.c.name == name, limit=1, offset=0):
        return found
    raise unknown(name)


def delete(store: Store, name: str) -> None:
    with store.engine.begin() as connection:
        if not connection.execute(studies.delete().where(studies.c.name == name)).rowcount:
            raise unknown(name)
    store.scrub()
