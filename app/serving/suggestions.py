"""Which of a table's candidates to measure next."""

import asyncio

from app.errors import Invalid
from app.http.resources import Resources
from app.methods.arrays import Indices
from app.methods.comparison import rmse
from app.methods.suggest import most_informative, most_promising
from app.models.protocol import check_predictions
from app.models.transferred import Parts, TransferredModel
from app.serving.schemas import SuggestForm, Suggestions, SuggestJson
from app.serving.service import prepare, transferred

Request = SuggestJson | SuggestForm


async def suggest(resources: Resources, reference: str, request: Request) -> Suggestions:
    loaded, table = await prepare(resources, reference, request)
    rows = table.values
    model, name = transferred(loaded, "no labelled rows to add to"), str(loaded.reference)
    if request.count > len(rows):
        raise Invalid(
            "too_few_rows", f"`count` is {request.count}, but there are {len(rows)} candidates."
        )
    parts = await model.explain(rows)
    check_predictions(parts.predictions, table.positions, name)
    chosen = await asyncio.to_thread(_choose, model, parts, request)
    return Suggestions(
        model=name,
        rows=chosen.tolist(),
        row_numbers=(table.positions[chosen] + 1).tolist(),
        values=list(map(table.record, chosen)),
        predictions=parts.predictions[chosen].tolist(),
    )


def _choose(model: TransferredModel, parts: Parts, request: Request) -> Indices:
    if request.goal == "learn":
        pooled = model.uncertainty.among(parts.given.features, parts.guarded.sources)
        return most_informative(*pooled, request.count)
    z = model.uncertainty.inputs(*parts.guarded)
    # What one unit of the process's spread came to on held-out rows.
    unit = rmse(model.scaled_residuals) or 1
    value = parts.predictions / unit * (1 if request.goal == "highest" else -1)
    return most_promising(model.uncertainty, z, request.count, value)
