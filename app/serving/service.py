"""From a request's table to predictions."""

import asyncio

from app.errors import Invalid
from app.http.resources import Resources
from app.methods import intervals
from app.methods.arrays import Indices, Matrix, Vector
from app.models.cache import Loaded
from app.models.protocol import check_predictions
from app.models.references import Reference
from app.models.transferred import TransferredModel
from app.serving.schemas import PredictForm, Prediction, PredictJson
from app.tables.reader import names_for_unnamed, read_table

Request = PredictJson | PredictForm


async def predict(resources: Resources, request: Request) -> Prediction:
    loaded, rows, positions = await asyncio.to_thread(_prepare, resources, request)
    model, name = loaded.model, str(loaded.reference)
    if not request.explain and request.interval is None:
        predictions = await model.predict(rows)
        check_predictions(predictions, positions, name)
        return Prediction(model=name, predictions=predictions.tolist())

    if not isinstance(model, TransferredModel):
        raise Invalid(
            "not_transferred",
            f"{name} is a source, with no blend to `explain` and no residuals for an `interval`.",
        )
    parts = await model.explain(rows)
    check_predictions(parts.predictions, positions, name)
    reply = Prediction(model=name, predictions=parts.predictions.tolist())
    if request.explain:
        reply.rho = model.rho
        reply.learner, reply.source = parts.learner.tolist(), parts.source.tolist()
    if request.interval is not None:
        width = _half_width(model.residuals, request.interval)
        reply.lower = (parts.predictions - width).tolist()
        reply.upper = (parts.predictions + width).tolist()
    return reply


def _prepare(resources: Resources, request: Request) -> tuple[Loaded, Matrix, Indices]:
    loaded = resources.models.get(Reference.parse(request.model))
    columns = loaded.manifest.names
    if not loaded.manifest.named:
        columns = names_for_unnamed(request.data, columns, request.features)
    elif request.features not in (None, columns):
        raise Invalid(
            "features_mismatch", f"{loaded.reference} names its own columns. Leave `features` out."
        )
    table = read_table(request.data, columns, resources.settings)
    return loaded, table.complete(), table.positions


def _half_width(residuals: Vector, level: float) -> float:
    if len(residuals) < (needed := intervals.rows_needed(level)):
        raise Invalid(
            "too_few_rows",
            f"An `interval` of {level} needs {needed:,} labelled rows, and the model was fitted "
            f"on {len(residuals)}. Ask for a lower level.",
        )
    return intervals.half_width(residuals, level)
