"""From a request's table to predictions."""

import asyncio

import numpy as np

from app.errors import Invalid, listed, quoted
from app.http.resources import Resources
from app.http.rows import FormRows, JsonRows, read_rows
from app.methods.arrays import Matrix
from app.methods.intervals import rows_needed
from app.models.protocol import Loaded, check_predictions
from app.models.references import Reference
from app.models.transferred import Parts, TransferredModel
from app.serving.schemas import PredictForm, Prediction, PredictJson
from app.tables.frame import Frame


async def predict(resources: Resources, request: PredictJson | PredictForm) -> Prediction:
    loaded, table = await asyncio.to_thread(prepare, resources, request.model, request)
    name, rows, level = str(loaded.reference), table.values, request.interval
    imputed, warnings = _gaps(table)
    if not isinstance(loaded.model, TransferredModel) and not request.explain and level is None:
        predictions = await loaded.model.predict(rows)
        check_predictions(predictions, table.positions, name)
        warnings += _unlisted(table)
        return Prediction(
            model=name, predictions=predictions.tolist(), imputed=imputed, warnings=warnings or None
        )

    model = transferred(loaded, "no blend to `explain` and no residuals for an `interval`")
    warnings += [] if level is None else _check_level(model, level)
    parts = await model.explain(rows)
    check_predictions(parts.predictions, table.positions, name)
    outside, reasons = _flags(loaded, model, rows, parts)
    reply = Prediction(
        model=name,
        predictions=parts.predictions.tolist(),
        outside=outside,
        imputed=imputed,
        warnings=warnings + reasons or None,
    )
    if request.explain:
        reply.rho = model.rho
        reply.learner, reply.source = parts.learner.tolist(), parts.source.tolist()
    if level is not None:
        widths = await model.half_widths(rows, parts, level)
        reply.lower = (parts.predictions - widths).tolist()
        reply.upper = (parts.predictions + widths).tolist()
    return reply


def prepare(
    resources: Resources, reference: str, request: JsonRows | FormRows
) -> tuple[Loaded, Frame]:
    """Blocks."""
    loaded = resources.models.get(Reference.parse(reference))
    return loaded, read_rows(request, loaded.manifest, resources.settings)


def transferred(loaded: Loaded, lacks: str) -> TransferredModel:
    if not isinstance(loaded.model, TransferredModel):
        raise Invalid("not_transferred", f"{loaded.reference} is a source, with {lacks}.")
    return loaded.model


def _check_level(model: TransferredModel, level: float) -> list[str]:
    rows, needed = len(model.training.target), rows_needed(level)
    if rows < needed:
        raise Invalid(
            "too_few_rows",
            f"An `interval` of {level} needs {needed:,} labelled rows, and the model was fitted "
            f"on {rows}. Ask for a lower level.",
        )
    if model.groups >= needed:
        return []
    return [
        f"An `interval` of {level} needs {needed:,} independent samples, and the labelled rows "
        f"are {model.groups}. This one takes in their largest error, and may still be too narrow."
    ]


def _gaps(table: Frame) -> tuple[list[bool] | None, list[str]]:
    """Which rows have a missing cell, if any has."""
    if not (missing := np.isnan(table.values)).any():
        return None, []
    rows = np.asarray(missing.any(axis=1)).tolist()
    names = listed([table.columns[at].name for at in np.flatnonzero(missing.any(axis=0)).tolist()])
    return rows, [f"{sum(rows)} of {len(rows)} rows have no value for {names}."]


def _unlisted(table: Frame) -> list[str]:
    return [
        f"The model was not fitted on {listed(others)} in {quoted(table.columns[at].name)}."
        for at, others in table.unlisted.items()
        if others
    ]


def _flags(
    loaded: Loaded, model: TransferredModel, rows: Matrix, parts: Parts
) -> tuple[list[bool], list[str]]:
    """Which rows are unlike the labelled ones, and why."""
    cells, doubted = model.outside(rows), parts.given.sources != parts.guarded.sources
    reasons = []
    for marks, names, reason in (
        (cells, loaded.manifest.names, "lie outside the labelled rows' range of {}"),
        (doubted, loaded.manifest.source_references, "get an implausible value from {}, held back"),
    ):
        if marks.any():
            which = listed([names[at] for at in np.flatnonzero(marks.any(axis=0))])
            reasons.append(f"{marks.any(axis=1).sum()} of {len(rows)} rows {reason.format(which)}.")
    return (cells.any(axis=1) | doubted.any(axis=1)).tolist(), reasons
