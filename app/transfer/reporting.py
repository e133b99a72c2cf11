"""From what a method found to its report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from app.methods import transfer
from app.methods.arrays import LARGEST
from app.methods.blend import regime
from app.methods.comparison import rmse
from app.methods.diagnostics import diagnose
from app.methods.learner import Learner
from app.methods.process import ProcessRegressor
from app.methods.transfer import Transfer
from app.transfer.adapted_reporting import describe, domain_cautions
from app.transfer.adapting import Adapted
from app.transfer.calls import Called
from app.transfer.cautions import cautions
from app.transfer.plan import Plan, Skipped
from app.transfer.report import (
    Counts,
    Errors,
    Grouping,
    Member,
    Ranked,
    Refit,
    Report,
    Scale,
    Surface,
)
from app.transfer.rows import Rows
from app.transfer.verdict import judge


def write_report(
    plan: Plan,
    rows: Rows,
    found: Transfer,
    *,
    called: Sequence[Called],
    skipped: list[Skipped],
    grouping: Grouping,
    refit: Refit | None,
    adapted: Adapted | None,
) -> Report:
    search, y = found.search, rows.target
    best, learners = search.best(), search.grid.learners
    slopes = search.scale.slopes
    order = np.argsort(-np.array(found.gains), kind="stable").tolist()
    unscaled = y - called[order[0]].predictions
    warnings, adaptation = list(cautions(plan, rows, grouping, called, found)), None
    if adapted:
        unscaled, adaptation = y - adapted.found.untouched[: len(y)], describe(plan, adapted)
        warnings += domain_cautions(adaptation, adapted)
        # That candidate reads no source either, and must not pass for their help.
        alone = min(found.target_only, y - adapted.trial.held_out["target_only"], key=rmse)
        is_alone = adaptation.chosen == "target_only"
        found = replace(found, target_only=found.residuals if is_alone else alone)
    return Report(
        verdict=judge(found),
        warnings=warnings,
        rmse=Errors(
            transferred=rmse(found.residuals),
            source_only=rmse(y - search.source),
            source_unscaled=rmse(unscaled[np.abs(unscaled) <= 2 * LARGEST]),
            target_only=rmse(found.target_only),
        ),
        method=plan.method,
        **_described(learners[best.learner]),
        tau=best.tau,
        rho=best.rho,
        regime=regime(best.tau, best.rho, plan.rho),
        served_rho=found.rho,
        members=[_member(member, learners) for member in found.members],
        sources=[source.model for source in (plan.sources if adapted else called)],
        ranking=[
            Ranked(model=called[at].model, gain=found.gains[at], slope=slopes[at]) for at in order
        ],
        skipped=skipped,
        source_scale=Scale(slope=slopes[order[0]], intercept=search.scale.intercept),
        diagnostics=diagnose(search.sample, search.source, found.noise),
        features=plan.features,
        rows=Counts(used=len(y), without_target=plan.rows_without_target),
        table=plan.table,
        grouping=grouping,
        refit=refit,
        folds=search.sample.folds.max() + 1,
        seed=plan.seed,
        landscape=[
            Surface(
                **_described(learner),
                tau=search.grid.taus[at],
                rho=plan.rho,
                rmse=np.sqrt(search.errors(at)).tolist(),
            )
            for at, learner in enumerate(learners)
        ],
        adaptation=adaptation,
    )


def _described(learner: Learner) -> dict[str, Any]:
    return {"learner": learner.name, "settings": learner.model_dump(exclude={"name"})}


def _member(member: transfer.Member, learners: Sequence[Learner]) -> Member:
    figures = {"rho": member.rho, "weight": member.weight, "rmse": member.rmse}
    if member.cell:
        return Member(**_described(learners[member.cell.learner]), tau=member.cell.tau, **figures)
    model = member.model
    assert isinstance(model, ProcessRegressor)
    settings = {"reads_sources": bool(model.sources), "logarithm": bool(model.logarithm)}
    return Member(learner="gaussian_process", settings=settings, tau=None, **figures)
