"""The transfer components of new rows, for a model that was adapted from summaries."""

from app.errors import Invalid
from app.http.resources import Resources
from app.http.rows import FormRows, JsonRows, read_rows
from app.methods.arrays import LARGEST, Matrix
from app.methods.spaces import Readout
from app.models import catalogue
from app.models.references import Reference
from app.storage.npz import unpack_arrays
from app.tables.suspects import refuse_flat


def components_of(
    resources: Resources, reference: str, request: JsonRows | FormRows
) -> tuple[Reference, Matrix]:
    entry = catalogue.find(resources.store, Reference.parse(reference))
    if not (manifest := entry.manifest).summaries:
        raise Invalid(
            "not_adapted",
            f"{entry.reference} was not adapted from summaries, so has no components.",
        )
    width = len(manifest.summaries[0].columns)
    spectra = manifest.model_copy(update={"columns": manifest.columns[:width]})
    table = read_rows(request, spectra, resources.settings)
    readout = Readout(**unpack_arrays(entry.read(resources.store, "components")))  # type: ignore[arg-type]
    refuse_flat(table, width * bool(readout.snv))
    return entry.reference, readout.apply(table.accepted(LARGEST))
