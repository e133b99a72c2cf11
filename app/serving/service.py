"""From a request's table to predictions: the one handler behind every way of asking."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.access import caller
from app.errors import Invalid, listed
from app.http import metrics, observe
from app.http.resources import Resources
from app.http.rows import FormRows, JsonRows, read_rows
from app.methods.intervals import rows_needed
from app.models.manifest import ADAPTED, Manifest
from app.models.protocol import Loaded, check_predictions
from app.models.references import Reference
from app.models.transferred import TransferredModel
from app.serving.schemas import PredictForm, PredictJson
from app.tables.columns import names_of, unlisted_in
from app.tables.frame import Frame
from app.tables.reader import effort
from app.threads import by_size


@dataclass
class Answer:
    """The fields of a `Prediction`."""

    model: Reference
    arrays: dict[str, NDArray[Any]]
    """Each has a value for each row."""
    warnings: list[str] = field(default_factory=list)
    rho: float | None = None


async def predict(resources: Resources, request: PredictJson | PredictForm) -> Answer:
    loaded, table = await prepare(resources, request.model, request)
    found = await answer(loaded, table, request.interval, explain=request.explain)
    if isinstance(request, PredictForm) and table.positions[-1] >= len(table.positions):
        found.arrays["row_numbers"] = table.positions + 1
    return found


async def model_for(resources: Resources, reference: str) -> Loaded:
    parsed = Reference.parse(reference)
    caller.require_model(parsed.name)
    loaded = await resources.models.get(parsed)
    observe.note(model=str(loaded.reference))
    return loaded


async def prepare(
    resources: Resources, reference: str, request: JsonRows | FormRows
) -> tuple[Loaded, Frame]:
    loaded, cells = await model_for(resources, reference), effort(request.data)
    return loaded, await by_size(cells, read_rows, request, loaded.manifest, resources.settings)


async def answer(loaded: Loaded, table: Frame, level: float | None, *, explain: bool) -> Answer:
    if explain:
        caller.require_owner("see the parts of a blend")
    name, rows, found = str(loaded.reference), table.values, Answer(loaded.reference, {})
    if isinstance(loaded.model, TransferredModel) or explain or level is not None:
        model = transferred(loaded, "no blend to `explain` and no residuals for an `interval`")
        found.warnings += [] if level is None else _check_level(model, level)
        parts = await model.explain(rows)
        check_predictions(parts.predictions, table.positions, name)
        found.arrays["predictions"] = parts.predictions
        found.arrays["outside"] = np.zeros(len(rows), dtype=bool)
        if np.count_nonzero(parts.outside):
            await by_size(rows.size, _flag_outside, found, loaded.manifest, parts.outside)
        if level is not None:
            widths = await model.half_widths(rows, parts, level)
            found.arrays |= {
                "lower": parts.predictions - widths,
                "upper": parts.predictions + widths,
            }
        if explain:
            found.rho = model.rho
            found.arrays |= {"learner": parts.learner, "source": parts.source}
    else:
        found.arrays["predictions"] = await loaded.model.predict(rows)
        check_predictions(found.arrays["predictions"], table.positions, name)
        if table.limited:
            found.warnings += await by_size(rows.size, _unlisted, table)
    await by_size(rows.size, _flag_gaps, found, table)
    outside = found.arrays.get("outside")
    metrics.count_rows(name, len(rows), None if outside is None else int(np.count_nonzero(outside)))
    return found


def transferred(loaded: Loaded, lacks: str) -> TransferredModel:
    if not isinstance(loaded.model, TransferredModel):
        kind = "was adapted without labels" if loaded.manifest.summaries else "is a source"
        raise Invalid("not_transferred", f"{loaded.reference} {kind}, with {lacks}.")
    return loaded.model


def _check_level(model: TransferredModel, level: float) -> list[str]:
    rows, needed = len(model.training.target), rows_needed(level)
    if rows < needed:
        raise Invalid(
            "too_few_rows",
            f"An `interval` of {level} needs {needed:,} labelled rows, and the model was fitted "
            f"on {rows}. Ask for a lower level.",
        )
    if model.has_samples_for(level):
        return []
    return [
        f"An `interval` of {level} needs {needed:,} independent samples, and the labelled rows "
        f"are {model.groups}. This one takes in their largest error, and may still be too narrow."
    ]


def _warn(found: Answer, cells: Any, names: Sequence[str], reason: str) -> None:
    if np.count_nonzero(cells):
        count = np.count_nonzero(cells.any(axis=1))
        which = compress(names, cells.any(axis=0).tolist())
        found.warnings.append(f"{count} of {len(cells)} rows {reason.format(listed([*which]))}.")


def _flag_gaps(found: Answer, table: Frame) -> None:
    if np.count_nonzero(missing := np.isnan(table.values)):
        found.arrays["imputed"] = np.asarray(missing.any(axis=1))
        _warn(found, missing, names_of(table.columns), "have no value for {}")


def _flag_outside(found: Answer, manifest: Manifest, cells: Any) -> None:
    width, sources = len(manifest.columns), manifest.called or [ADAPTED]
    found.arrays["outside"] = cells.any(axis=1)
    _warn(found, cells[:, :width], manifest.names, "lie outside the labelled rows' range of {}")
    whose = "{}" if caller.is_owner() else "a source"
    _warn(found, cells[:, width:], sources, f"get an implausible value from {whose}, held back")


def _unlisted(table: Frame) -> list[str]:
    found = unlisted_in(table.columns, table.values, table.learnt())
    return [f"The model was not fitted on {values}." for values in found]
