"""Scoring a file: its table comes back with the predictions beside it, a piece at a time."""

import asyncio
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from fastapi import Response
from fastapi.responses import StreamingResponse

from app.http.resources import Resources
from app.http.rows import read_parts
from app.models.protocol import Loaded
from app.models.transferred import TransferredModel
from app.serving.replies import attachment
from app.serving.schemas import USUAL_LEVEL, BatchForm
from app.serving.service import Answer, answer, model_for
from app.tables.frame import Frame
from app.tables.headers import find, loosely
from app.tables.sheet import FileSheet

if TYPE_CHECKING:
    from app.tables.writing import Writer

CHUNK_BYTES = 1_000_000
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


async def score_file(resources: Resources, request: BatchForm) -> Response:
    """The reply starts only when all of it is written, so that a late bad row is still a 422."""
    loaded = await model_for(resources, request.model)
    with ExitStack() as on_failure:
        result = on_failure.enter_context(tempfile.TemporaryFile())
        await _write(resources, request, loaded, result)
        on_failure.pop_all()
    headers = attachment(loaded.reference, f"-predictions.{request.format}")
    headers["Content-Length"] = str(result.seek(0, 2))
    return StreamingResponse(_chunks(result), 200, headers, MEDIA_TYPES[request.format])


async def _write(resources: Resources, request: BatchForm, loaded: Loaded, file: BinaryIO) -> None:
    writer = await asyncio.to_thread(_writer, request.format, file)
    level = request.interval or _usual_level(loaded)
    try:
        with closing(read_parts(request, loaded.manifest, resources.settings)) as parts:
            while part := await asyncio.to_thread(next, parts, None):
                sheet, table = part
                found = await answer(loaded, table, level, explain=False)
                await asyncio.to_thread(_add, writer, sheet, table, found)
    finally:
        await asyncio.to_thread(writer.close)


def _writer(form: str, file: BinaryIO) -> "Writer":
    from app.tables.writing import WRITERS  # Loads Arrow.

    return WRITERS[form](file)


def _usual_level(loaded: Loaded) -> float | None:
    model = loaded.model
    has_one = isinstance(model, TransferredModel) and model.has_samples_for(USUAL_LEVEL)
    return USUAL_LEVEL if has_one else None


def _add(writer: "Writer", sheet: FileSheet, table: Frame, found: Answer) -> None:
    from app.tables.writing import Rows

    arrays, predictions = found.arrays, found.arrays["predictions"]
    added = {"prediction": predictions}
    added |= {name: arrays[name] for name in ("lower", "upper", "outside") if name in arrays}
    added["imputed"] = arrays.get("imputed", np.zeros(len(predictions), dtype=bool))
    added["model"] = np.full(len(predictions), str(found.model))
    taken, names = set(map(loosely, sheet.names)), list(sheet.names)
    for name in added:
        # A table that was scored before keeps those columns.
        others = (f"{name}_{number}" for number in range(2, len(taken) + 3))
        names.append(next(one for one in (name, *others) if loosely(one) not in taken))
    read = zip(find(table.columns, sheet.names), table.columns, table.values.T, strict=True)
    numbers = {at: values for at, column, values in read if column.type == "number"}
    writer.write(Rows(names, sheet.cells(), numbers, added, sheet.style))


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
