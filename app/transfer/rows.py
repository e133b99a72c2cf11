"""A job's labelled rows in the worker: with those of the model that it extends."""

from dataclasses import dataclass, replace

import numpy as np

from app.errors import Conflict
from app.methods.arrays import Indices, Matrix, Vector
from app.methods.repeats import among, beyond
from app.models import catalogue
from app.models.manifest import TransferredManifest
from app.models.references import Reference
from app.models.training import Training
from app.settings import Settings
from app.storage.npz import unpack_arrays
from app.storage.store import Store
from app.tables.columns import Projection, merged
from app.tables.sheet import check_size
from app.transfer.plan import Plan
from app.transfer.report import Refit


@dataclass(frozen=True)
class Rows:
    """The fields are those of `Training`."""

    rows: Matrix
    target: Vector
    positions: Indices
    ids: Indices


def gather(
    store: Store, plan: Plan, packed: bytes, settings: Settings
) -> tuple[Rows, Matrix, Refit | None]:
    """The labelled rows, and those without labels that summaries are adapted to.

    For a refit, the plan's columns take up the categories of the stored rows.
    """
    arrays = dict(unpack_arrays(packed))
    unlabelled = arrays.pop("unlabelled", np.empty((0, 0)))
    sent = Rows(**arrays)
    if not plan.extends:
        return sent, unlabelled, None
    # Read now, so that a refit which waited behind another keeps that one's rows too.
    entry = catalogue.find(store, Reference.parse(plan.extends))
    manifest = entry.manifest
    if not isinstance(manifest, TransferredManifest) or (
        (manifest.names, manifest.target, manifest.sample_id, manifest.source_references)
        != (plan.names, plan.target, plan.sample_id, [source.model for source in plan.sources])
        or bool(manifest.summaries) != plan.adapts
        or (
            plan.adapts
            and manifest.columns[: plan.adapted_width] != plan.columns[: plan.adapted_width]
        )
    ):
        raise Conflict(
            "model_changed",
            f"While the refit waited, {entry.reference} was made with other columns or sources. "
            "Send the rows again.",
        )
    stored = Training.unpack(entry.read(store, "arrays"))
    columns = merged([*manifest.columns, *plan.columns])
    stored = replace(stored, rows=Projection(manifest.columns, columns)(stored.rows))
    sent, plan.columns = replace(sent, rows=Projection(plan.columns, columns)(sent.rows)), columns
    new = beyond(np.c_[sent.rows, sent.target], sent.ids, stored.labelled, stored.ids)
    rows = Rows(
        *(np.concatenate([getattr(stored, name), part[new]]) for name, part in vars(sent).items())
    )
    check_size(len(rows.target), "rows", "max_job_rows", settings)
    if plan.adapts:
        earlier = unpack_arrays(entry.read(store, "unlabelled"))["rows"]
        every = np.r_[earlier, _without(unlabelled, earlier)]
        unlabelled = _without(every, rows.rows[:, : plan.adapted_width])
    return (
        rows,
        unlabelled,
        Refit(model=str(entry.reference), added=new.sum(), repeated=(~new).sum()),
    )


def _without(rows: Matrix, others: Matrix) -> Matrix:
    return rows[~among(rows, others)] if len(rows) and len(others) else rows
