"""Which sources a job may use, and what its table calls their columns."""

from collections.abc import Iterator, Sequence

from app.errors import Invalid, NotFound, listed, quoted
from app.http.resources import Resources
from app.http.rows import Reading
from app.methods.repeats import same_measurements
from app.models import catalogue
from app.models.catalogue import Entry
from app.models.manifest import Manifest, TransferredManifest
from app.models.references import Reference
from app.models.training import Training
from app.settings import Settings
from app.storage.store import Store
from app.tables.columns import Column, Projection, with_names
from app.tables.frame import Frame
from app.tables.headers import find, locate, renamed
from app.tables.labelled import Target, read_labelled
from app.tables.sheet import Markers, Sheet
from app.transfer.plan import Plan, Skipped
from app.transfer.schemas import MOST_SOURCES


def named_sources(store: Store, references: Sequence[str]) -> list[Entry]:
    """Each version once, however often it is named."""
    try:
        found = [catalogue.find(store, Reference.parse(reference)) for reference in references]
    except NotFound as unknown:
        raise Invalid("unknown_source", f"`sources`: {unknown.detail}") from None
    return list({entry.reference: entry for entry in found}.values())


def all_sources(
    resources: Resources, sheet: Sheet, target: Target, reading: Reading
) -> tuple[list[Entry], list[Skipped]]:
    markers, faults = Markers(reading.missing_values), {}

    def fault(manifest: Manifest) -> str | None:
        # Many sources read the same columns, and the table is read once for them.
        if (key := repr(manifest.columns)) not in faults:
            columns = renamed(manifest.columns, reading.rename)
            faults[key] = _unsuited(columns, sheet, target, markers, resources.settings)
        return faults[key]

    chosen, skipped = [], []
    for entry in catalogue.newest_entries(resources.store):
        if reason := _passed_over(entry.manifest) or fault(entry.manifest):
            skipped.append(Skipped(model=str(entry.reference), reason=reason))
        else:
            chosen.append(entry)
    if not chosen:
        first = f" {skipped[0].model}: {skipped[0].reason}" if skipped else ""
        raise Invalid("unknown_source", f"No registered source suits this table.{first}")
    if len(chosen) > MOST_SOURCES:
        raise Invalid(
            "too_many_sources",
            f"{len(chosen)} sources suit this table, and a job takes {MOST_SOURCES}. Name some.",
        )
    return chosen, skipped


def _passed_over(manifest: Manifest) -> str | None:
    # Users' rows go only to the remote sources that they name.
    if manifest.kind in ("transferred", "adapted", "remote"):
        return f"It is one of the {manifest.kind} models, which are used only when named."
    return None if manifest.named else "Its columns have no names."


def _unsuited(
    columns: list[Column], sheet: Sheet, target: Target, markers: Markers, settings: Settings
) -> str | None:
    try:
        positions = find(columns, sheet.names)
    except Invalid as lacking:
        return lacking.detail
    if isinstance(target, str) and locate([target], sheet.names)[0] in positions:
        return f"It reads the target, {quoted(target)}."
    try:
        read_labelled(sheet, columns, target, markers, settings)
    except Invalid as refusal:
        if refusal.code not in ("missing_value", "unknown_category", "not_whole"):
            raise
        return refusal.detail
    return None


def refuse_seen_rows(store: Store, plan: Plan, table: Frame) -> None:
    """A source that was fitted on a row knows its target, so holding it out would test nothing."""
    for source in plan.sources:
        for fitted, training, columns in _lineage(store, source.model, source.columns):
            x, y = Projection(plan.columns, columns)(table.values), table.values[:, -1]
            seen = same_measurements(x, y, training.rows, training.target)
            if seen.any():
                through = "" if fitted == source.model else f", through its source {fitted},"
                rows = [str(position + 1) for position in table.positions[seen]]
                raise Invalid(
                    "source_saw_rows",
                    f"{source.model} was fitted{through} on rows {listed(rows, str)} of this "
                    f"table, which would flatter its error. Leave them out, or add the new rows "
                    f"with POST /models/{fitted}/refit.",
                )


def _lineage(
    store: Store, model: str, columns: list[str]
) -> Iterator[tuple[str, Training, list[Column]]]:
    """The transferred models in a source, each with its columns under our table's names."""
    entry = catalogue.find(store, Reference.parse(model))
    if isinstance(manifest := entry.manifest, TransferredManifest):
        training = Training.unpack(entry.read(store, "arrays"))
        yield model, training, with_names(manifest.columns, columns)
        for use in manifest.summaries or manifest.sources:
            theirs = [columns[at] for at in locate(use.columns, manifest.names)]
            yield from _lineage(store, use.model, theirs)
