"""From an adaptation to its part of a report, and to the whole report of a job without labels."""

from collections.abc import Iterator

import numpy as np

from app.errors import quoted
from app.methods import pictures
from app.methods.adaptation import Fitted
from app.methods.comparison import rmse
from app.transfer.adapted_report import AdaptationReport, Cloud, Compared, Mmd, Move, Plots
from app.transfer.adapting import Adapted
from app.transfer.plan import Plan
from app.transfer.report import Caution, UnknownVerdict, UnlabelledReport

# The mean of fewer rows is off by over a fifth of their deviation.
FEW_ROWS = 25
# Target predictions that vary this many times more, or less, than the sources' values are suspect.
UNLIKE = 2


def describe(plan: Plan, adapted: Adapted) -> AdaptationReport:
    found, domain = adapted.found, adapted.spectra.domain
    targets = plan.domains[: len(found.chosen.coordinates.domains.targets)]
    names = [(source.model, "source") for source in plan.sources]
    names += [(name, "target") for name in targets]

    def plot(clouds: list[pictures.Cloud]) -> list[Cloud]:
        return [
            Cloud(domain=name, role=role, **{k: v.tolist() for k, v in vars(cloud).items()})
            for (name, role), cloud in zip(names, clouds, strict=True)
        ]

    return AdaptationReport(
        chosen=found.chosen.candidate.approach,
        chosen_by=found.basis,
        candidates=[_compared(fitted, adapted) for fitted in found.each.values()],
        targets=[_move(name, at, adapted) for at, name in enumerate(targets)],
        plots=Plots(
            before=plot(pictures.before(found.each["pooled"].coordinates, domain)),
            after=plot(pictures.after(found.chosen, domain)),
            tca=plot(pictures.after(found.tca, domain)),
        ),
    )


def _compared(fitted: Fitted, adapted: Adapted) -> Compared:
    approach, trial, labels = fitted.candidate.approach, adapted.found.trial, adapted.labels
    predictions, (before, after) = fitted.predict(adapted.spectra), pictures.distances(fitted)
    return Compared(
        name=approach,
        settings=fitted.candidate.settings,
        rmse=rmse(labels.y - trial.held_out[approach]) if trial and labels else None,
        source_rmse=fitted.source_error,
        mean_prediction=predictions.mean() if len(predictions) else None,
        mmd=Mmd(before=before, after=after),
    )


def _move(name: str, at: int, adapted: Adapted) -> Move:
    its, found = adapted.spectra.domain == at, adapted.found
    before, after = found.untouched[its].mean(), found.chosen.predict(adapted.spectra)[its].mean()
    labelled = its[: len(adapted.labels.y) if adapted.labels else 0].sum()
    return Move(
        domain=name,
        rows=its.sum(),
        labelled=labelled,
        before=before,
        after=after,
        moved=after - before,
    )


def domain_cautions(report: AdaptationReport, adapted: Adapted) -> Iterator[Caution]:
    """Of the target domains that have no labels."""
    chosen = adapted.found.chosen
    predictions, domains = chosen.predict(adapted.spectra), chosen.coordinates.domains
    usual = float(np.sqrt(np.mean([source.target_variance for source in domains.sources])))
    expected = float(np.sqrt(np.mean([(one.response**2).sum() for one in domains.sources])))
    for at, target in enumerate(report.targets):
        if target.labelled:
            continue
        whose = "The target" if len(report.targets) == 1 else f"The domain {quoted(target.domain)}"
        its = predictions[adapted.spectra.domain == at]
        if (distinct := len(np.unique(its))) < FEW_ROWS:
            yield Caution(
                code="few_unlabelled",
                detail=f"{whose} has only {distinct} different rows. Their mean is partly chance, "
                "and every prediction carries that error. Send more.",
            )
        spread = float(its.std())
        if not expected / UNLIKE <= spread <= usual * UNLIKE:
            yield Caution(
                code="unlike_population",
                detail=f"{whose} has predictions with a deviation of {spread:.3g}, and the "
                f"sources' values have {usual:.3g}. The samples may not be alike after all, or "
                "the units differ. Measure a few.",
            )


def unlabelled_report(plan: Plan, adapted: Adapted) -> UnlabelledReport:
    report = describe(plan, adapted)
    moves = [
        f"by {one.moved:+.3g}, from {one.before:.4g} to {one.after:.4g}"
        + (f", for {quoted(one.domain)}" if plan.domain else "")
        for one in report.targets
    ]
    done = (
        f"Adapting by `{report.chosen}` moved the mean prediction {'; '.join(moves)}. That is "
        "right only if the samples are like the sources'."
        if moves
        else f"The {len(plan.sources)} summaries were combined by `{report.chosen}`."
    )
    unknown = "The error on the target is unknown, since no row has a label. Measure a few."
    return UnlabelledReport(
        verdict=UnknownVerdict(text=f"{done} {unknown}"),
        warnings=list(domain_cautions(report, adapted)),
        sources=[source.model for source in plan.sources],
        table=plan.table,
        adaptation=report,
    )
