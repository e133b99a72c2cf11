"""A job's labelled rows in the worker: with those of the model that it extends, and in groups."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from app.errors import Conflict, quoted
from app.methods.arrays import Indices, Matrix, Vector
from app.methods.repeats import NO_LABEL, among, beyond, rescans
from app.models import catalogue
from app.models.manifest import TransferredManifest
from app.models.references import Reference
from app.models.training import Training
from app.settings import Settings
from app.storage.blobs import unpack_arrays
from app.storage.store import Store
from app.tables.columns import Projection, merged
from app.tables.sheet import check_size
from app.transfer.plan import FEWEST_UNASKED_GROUPS, Plan
from app.transfer.report import Grouping, Refit


@dataclass(frozen=True)
class Rows:
    """The fields are those of `Training`."""

    rows: Matrix
    target: Vector
    positions: Indices
    labels: Indices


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
    new = beyond(np.c_[sent.rows, sent.target], sent.labels, stored.labelled, stored.labels)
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


def group(plan: Plan, rows: Rows) -> tuple[Indices, Grouping]:
    """Each row's group. Groups are numbered in the order of their first rows."""
    each = np.arange(len(rows.target))
    links = {}
    if plan.sample_id:
        labelled = np.where(rows.labels == NO_LABEL, -1 - each, rows.labels)
        links[f"the column {quoted(plan.sample_id)}"] = _first_equal(labelled)
    if not plan.group:
        # Rows that are mostly missing are equal only in what is not known of them.
        is_blank = np.isnan(rows.rows).mean(axis=1) > 0.5
        values = np.nan_to_num(rows.rows, nan=np.inf) + 0.0
        links["identical features"] = _first_equal(np.c_[values, np.where(is_blank, each, -1)])
        if plan.adapts:
            spectra = rows.rows[:, : len(plan.sources[0].columns)]
            links["equal targets with like spectra"] = rescans(spectra, rows.target)
    links = {name: first for name, first in links.items() if (first != each).any()}

    # All links if that leaves enough groups; else each by itself; else none.
    for by in [list(links), *([name] for name in links), []]:
        ends = np.tile(each, len(by) + 1), np.concatenate([each, *(links[name] for name in by)])
        count, groups = connected_components(coo_array((np.ones(len(ends[0])), ends)), False)
        if plan.group or count >= FEWEST_UNASKED_GROUPS:
            break
    shared = np.count_nonzero(np.bincount(groups)[groups] > 1)
    ignored = [name for name, first in links.items() if name not in by and first.any()]
    return groups.astype(int), Grouping(by=by, groups=count, rows=shared, ignored=ignored)


def _first_equal(values: Matrix | Indices) -> Indices:
    _, first, kind = np.unique(values, axis=0, return_index=True, return_inverse=True)
    return first[kind]
