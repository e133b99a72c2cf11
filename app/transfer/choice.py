"""Which sources a job may use, and what its table calls their columns."""

from collections.abc import Iterator, Sequence

from app.errors import Invalid, NotFound, listed, quoted
from app.methods.repeats import same_measurements
from app.models import catalogue
from app.models.catalogue import Entry
from app.models.manifest import TransferredManifest
from app.models.references import Reference
from app.models.training import Training
from app.storage.store import Store
from app.tables.columns import locate
from app.tables.labelled import Target
from app.tables.numbers import Numbers
from app.transfer.plan import PlannedSource, Skipped
from app.transfer.schemas import MOST_SOURCES


def named_sources(store: Store, references: Sequence[str]) -> list[Entry]:
    """Each version once, however often it is named."""
    try:
        found = [catalogue.find(store, Reference.parse(reference)) for reference in references]
    except NotFound as unknown:
        raise Invalid("unknown_source", f"`sources`: {unknown.detail}") from None
    return list({entry.reference: entry for entry in found}.values())


def all_sources(
    store: Store, header: list[str], target: Target
) -> tuple[list[PlannedSource], list[Skipped]]:
    chosen, skipped = [], []
    for entry in catalogue.newest_entries(store):
        if reason := _unsuited(entry, header, target):
            skipped.append(Skipped(model=str(entry.reference), reason=reason))
        else:
            chosen.append(PlannedSource(model=str(entry.reference), columns=entry.manifest.names))
    if not chosen:
        first = f" {skipped[0].model}: {skipped[0].reason}" if skipped else ""
        raise Invalid("unknown_source", f"No registered source suits this table.{first}")
    if len(chosen) > MOST_SOURCES:
        raise Invalid(
            "too_many_sources",
            f"{len(chosen)} sources suit this table, and a job takes {MOST_SOURCES}. Name some.",
        )
    return chosen, skipped


def _unsuited(entry: Entry, header: list[str], target: Target) -> str | None:
    if isinstance(entry.manifest, TransferredManifest):
        return "It is a transferred model, which is used only when it is named."
    if not entry.manifest.named:
        return "Its columns have no names."
    try:
        positions = locate(entry.manifest.names, header)
    except Invalid as lacking:
        return lacking.detail
    if isinstance(target, str) and locate([target], header)[0] in positions:
        return f"It reads the target, {quoted(target)}."
    return None


def one_name_each(wanted: Sequence[list[str]], header: list[str]) -> list[list[str]]:
    """Where lists spell one of the table's columns differently, the first spelling for all."""
    first: dict[int, str] = {}
    return [
        [first.setdefault(at, name) for at, name in zip(locate(names, header), names, strict=True)]
        for names in wanted
    ]


def refuse_seen_rows(store: Store, sources: Sequence[PlannedSource], table: Numbers) -> None:
    """A source that was fitted on a row knows its target, so holding it out would test nothing."""
    for source in sources:
        for fitted, training, columns in _lineage(store, source.model, source.columns):
            x, y = table.values[:, locate(columns, table.names[:-1])], table.values[:, -1]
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
) -> Iterator[tuple[str, Training, list[str]]]:
    """The transferred models in a source, each with our table's names for its columns."""
    manifest = catalogue.find(store, Reference.parse(model)).manifest
    if isinstance(manifest, TransferredManifest):
        yield model, Training.unpack(store.blobs.read(manifest.blobs["arrays"])), columns
        for use in manifest.sources:
            theirs = [columns[at] for at in locate(use.columns, manifest.names)]
            yield from _lineage(store, use.model, theirs)
