"""From a request's table to predictions."""

import asyncio

import numpy as np

from app.errors import Invalid, listed
from app.http.resources import Resources
from app.http.rows import FormRows, JsonRows
from app.methods.arrays import Indices, Matrix
from app.methods.intervals import rows_needed
from app.models.cache import Loaded
from app.models.protocol import check_predictions
from app.models.references import Reference
from app.models.transferred import Parts, TransferredModel
from app.serving.schemas import PredictForm, Prediction, PredictJson
from app.tables.reader import read_table


async def predict(resources: Resources, request: PredictJson | PredictForm) -> Prediction:
    loaded, rows, positions = await asyncio.to_thread(prepare, resources, request.model, request)
    name, level = str(loaded.reference), request.interval
    if not isinstance(loaded.model, TransferredModel) and not request.explain and level is None:
        predictions = await loaded.model.predict(rows)
        check_predictions(predictions, positions, name)
        return Prediction(model=name, predictions=predictions.tolist())

    model = transferred(loaded, "no blend to `explain` and no residuals for an `interval`")
    warnings = [] if level is None else _check_level(model, level)
    parts = await model.explain(rows)
    check_predictions(parts.predictions, positions, name)
    outside, reasons = _flags(loaded, model, rows, parts)
    reply = Prediction(
        model=name,
        predictions=parts.predictions.tolist(),
        outside=outside,
        warnings=warnings + reasons or None,
    )
    if request.explain:
        reply.rho = model.rho
        reply.learner, reply.source = parts.learner.tolist(), parts.source.tolist()
    if level is not None:
        widths = await asyncio.to_thread(model.half_widths, parts, level)
        reply.lower = (parts.predictions - widths).tolist()
        reply.upper = (parts.predictions + widths).tolist()
    return reply


def prepare(
    resources: Resources, reference: str, request: JsonRows | FormRows
) -> tuple[Loaded, Matrix, Indices]:
    """Blocks."""
    loaded = resources.models.get(Reference.parse(reference))
    columns = loaded.manifest.names_in(request.data, request.features)
    table = read_table(request.data, columns, resources.settings)
    return loaded, table.complete(), table.positions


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
