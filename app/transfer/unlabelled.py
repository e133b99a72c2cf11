"""A job's rows without labels, and what they can and cannot stand in for."""

from dataclasses import replace

import numpy as np

from app.errors import Invalid, listed, quoted
from app.methods.arrays import LARGEST, Matrix
from app.models.manifest import SummaryManifest
from app.settings import Settings
from app.tables.frame import Frame, read_frame
from app.tables.reader import open_table
from app.tables.sheet import Markers, Sheet
from app.tables.suspects import refuse_flat, refuse_sentinels
from app.transfer.plan import Plan
from app.transfer.schemas import Submission

MOST_DOMAINS = 20


def as_main_table(request: Submission) -> Submission:
    """Without labelled rows, `unlabelled` is the job's own table."""
    tables = [table for table in (request.data, request.unlabelled) if table is not None]
    if request.target is not None:
        if request.data is None:
            raise Invalid("invalid_request", "`target` is for labelled rows, in `data` or `file`.")
        # One workbook may hold both.
        both = request.unlabelled_sheet is not None
        return request.model_copy(update={"unlabelled": tables[-1]}) if both else request
    if len(tables) > 1 or (request.sheet and request.unlabelled_sheet):
        raise Invalid("invalid_request", "`target`: Field required.")
    sheet, data = request.unlabelled_sheet or request.sheet, next(iter(tables), None)
    return request.model_copy(update={"data": data, "unlabelled": None, "sheet": sheet})


def blank_rows(sheet: Sheet, labelled: Frame, plan: Plan, *, every: bool = False) -> Frame:
    """The rows of the job's own table that have no target and no gaps, or else `every` row."""
    columns = labelled.learnt()[: plan.adapted_width]
    if len(labelled.values) == len(sheet.positions):
        return Frame(columns, np.empty((0, len(columns))), sheet.positions[:0])
    table = read_frame(sheet, columns, Markers(plan.missing_values))
    if every:
        return table
    return table.take(
        ~np.isin(table.positions, labelled.positions) & ~np.isnan(table.values).any(1)
    )


def gather_unlabelled(
    blank: Frame, plan: Plan, request: Submission, summary: SummaryManifest, settings: Settings
) -> Matrix:
    """Those rows and `unlabelled`. The plan's column of domains comes to list them all."""
    table = accepted(blank, plan, summary)
    if request.unlabelled is not None:
        columns = table.learnt()
        try:
            sheet = open_table(request.unlabelled, columns, settings, request.unlabelled_sheet)
            more = read_frame(sheet, columns, Markers(request.missing_values))
            more = accepted(more, plan, summary)
        except Invalid as fault:
            raise Invalid(fault.code, f"In `unlabelled`: {fault.detail}") from None
        table = replace(more, values=np.r_[table.values, more.values])
    if plan.domain:
        plan.columns[plan.adapted_width - 1] = table.learnt()[-1].changed(takes_others=False)
    return table.values


def accepted(table: Frame, plan: Plan, summary: SummaryManifest) -> Frame:
    if len(table.accepted(LARGEST)):
        refuse_sentinels(table, plan.real_values, None)
        refuse_flat(table, summary.normalised_width)
    return table


def check_domains(plan: Plan, labelled: Matrix, unlabelled: Matrix, settings: Settings) -> None:
    names, width = plan.domains, plan.adapted_width
    known, counts = np.array([len(labelled)]), np.array([len(labelled) + len(unlabelled)])
    if plan.domain:
        if len(names) > MOST_DOMAINS:
            raise Invalid(
                "too_many_domains",
                f"The column {quoted(plan.domain)} marks {len(names)} domains, and a job takes "
                f"{MOST_DOMAINS}. It should name instruments or set-ups, not samples.",
            )
        known, others = (
            np.bincount(rows[:, width - 1].astype(int), minlength=len(names))
            for rows in (labelled, unlabelled)
        )
        counts = known + others
    if counts.min() < settings.min_job_rows:
        whose = f"The domain {quoted(names[counts.argmin()])}" if plan.domain else "The target"
        least = settings.limit("min_job_rows")
        raise Invalid("too_few_rows", f"{whose} has {counts.min()} rows, and needs {least}.")
    if not known.all() and not plan.same_population:
        lacking = listed([name for name, count in zip(names, known, strict=True) if not count])
        raise Invalid(
            "same_population_needed",
            f"No row{f' of {lacking}' if plan.domain else ''} has a label, and without labels a "
            "changed instrument cannot be told from changed samples. Adapting takes the target's "
            "mean to be the source's, so it would erase a real change. If these samples are like "
            "the source's, set `same_population` to true. If not, or if you are unsure, send "
            f"{settings.min_job_rows} or more labelled rows, with their `target`.",
        )


def check_without_labels(request: Submission, summaries: int) -> None:
    """Options that need what the job does not have."""
    has_rows = request.data is not None
    if not has_rows and summaries < 2:
        raise Invalid(
            "too_few_rows",
            "One summary has nothing to adapt to. Send labelled rows in `data`, rows in "
            "`unlabelled`, or more summaries in `sources`.",
        )
    needs_labels = {
        "`features`": request.features,
        "`group`": request.group,
        "The adaptation `target_only`": request.adaptation == "target_only",
    }
    needs_rows = {
        "`domain`": request.domain,
        f"The adaptation `{request.adaptation}`": request.adaptation in ("centring", "alignment"),
    }
    for needs, what in (needs_labels, "labelled rows"), ({} if has_rows else needs_rows, "rows"):
        for option in filter(needs.get, needs):
            raise Invalid("invalid_adaptation", f"{option} needs {what} of the target.")
