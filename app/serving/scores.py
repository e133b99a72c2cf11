"""Scoring a model on a labelled table. The figures are kept, and the rows are not."""

import asyncio

import numpy as np
import sqlalchemy as sa

from app.errors import NotFound
from app.http.resources import Resources
from app.http.rows import read_measured
from app.methods.comparison import rmse
from app.methods.intervals import rows_needed
from app.methods.repeats import among
from app.models import catalogue
from app.models.protocol import Loaded, check_predictions
from app.models.references import Reference
from app.models.transferred import Parts, TransferredModel
from app.serving.schemas import Figures, Score, ScoreForm, ScoreJson
from app.serving.service import model_for
from app.storage.store import Store
from app.storage.tables import now, scores
from app.tables.frame import Frame
from app.tables.suspects import refuse_sentinels

Request = ScoreJson | ScoreForm


async def score(resources: Resources, reference: str, request: Request) -> Score:
    loaded = await model_for(resources, reference)
    table = await asyncio.to_thread(_read, resources, loaded, request)
    model, rows = loaded.model, table.values[:, :-1]
    parts = await model.explain(rows) if isinstance(model, TransferredModel) else None
    predictions = parts.predictions if parts else await model.predict(rows)
    check_predictions(predictions, table.positions, str(loaded.reference))
    errors = predictions - table.values[:, -1]
    figures = Figures(rows=len(rows), bias=errors.mean(), rmse=rmse(errors))
    if parts and isinstance(model, TransferredModel):
        await _set_against_fit(figures, model, parts, table, request.interval)
    return await asyncio.to_thread(_keep, resources.store, loaded.reference, figures)


def history(store: Store, reference: Reference, *, limit: int, offset: int) -> list[Score]:
    """Of one version or, for a bare name, of all. Newest first."""
    catalogue.resolve(store, reference)  # Refuses an unknown model.
    query = scores.select().where(catalogue.matching(scores, reference))
    with store.engine.connect() as connection:
        rows = connection.execute(query.order_by(scores.c.id.desc()).limit(limit).offset(offset))
        return [
            Score(model=f"{row.name}:{row.version}", created_at=row.created_at, **row.figures)
            for row in rows
        ]


def _read(resources: Resources, loaded: Loaded, request: Request) -> Frame:
    _, table = read_measured(request, loaded.manifest, resources.settings)
    model = loaded.model
    earlier = model.training.labelled if isinstance(model, TransferredModel) else None
    refuse_sentinels(table, request.real_values, earlier)
    return table


async def _set_against_fit(
    figures: Figures, model: TransferredModel, parts: Parts, table: Frame, level: float
) -> None:
    training = model.training
    figures.rows_seen = int((await asyncio.to_thread(among, table.values, training.labelled)).sum())
    figures.expected_rmse = rmse(training.residuals)
    if len(training.target) >= rows_needed(level):
        widths = await model.half_widths(table.values[:, :-1], parts, level)
        inside = np.abs(parts.predictions - table.values[:, -1]) <= widths
        figures.interval, figures.coverage = level, float(inside.mean())


def _keep(store: Store, reference: Reference, figures: Figures) -> Score:
    kept = Score(model=str(reference), created_at=now(), **figures.model_dump())
    row = {**reference.key, "figures": figures.model_dump(), "created_at": kept.created_at}
    try:
        with store.engine.begin() as connection:
            connection.execute(scores.insert(), row)
    except sa.exc.IntegrityError as error:
        raise NotFound("unknown_model", f"{reference} has been deleted.") from error
    return kept
