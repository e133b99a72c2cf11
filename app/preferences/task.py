"""Runs in the worker's child process: learns a study's prior, and publishes it."""

import numpy as np

from app.jobs import records
from app.methods.arrays import Matrix
from app.methods.choices.held_out import RIVALS, learn_and_try
from app.methods.choices.population import Population
from app.preferences import answers, studies
from app.preferences.prior import Prior
from app.preferences.schemas import FitReport, LogLoss, Taste
from app.preferences.service import FitPlan, require_people
from app.settings import Settings
from app.storage.outages import reporting_outages
from app.storage.store import Store


@reporting_outages()
def run(settings: Settings, job_id: str) -> None:
    store = Store(settings)
    plan = FitPlan.model_validate(records.read_input(store, job_id)[0])
    study = studies.load(store, plan.study, plan.name)
    given, features = (
        answers.as_arrays(answers.read(store, study, None), study),
        study.design.features,
    )
    require_people(people := len(np.unique(given.people)))
    learnt, trial = learn_and_try(
        given, study.before_fit(given), records.progress_of(store, job_id)
    )
    report = FitReport(
        participants=people,
        answers=len(given.sizes),
        held_out_participants=trial.people,
        log_loss=_log_loss(trial.losses),
        by_turn=[_log_loss(trial.losses[trial.turns == turn]) for turn in np.unique(trial.turns)],
        tastes=_tastes(learnt, features) if study.design.utility == "linear" else None,
    ).model_dump(mode="json")
    with records.succeeding(store, job_id, report) as (connection, _):
        studies.publish(connection, study, Prior.of(learnt, features), report)


def _log_loss(losses: Matrix) -> LogLoss:
    return LogLoss(answers=len(losses), **dict(zip(RIVALS, losses.mean(axis=0), strict=True)))


def _tastes(learnt: Population, features: list[str]) -> list[Taste]:
    units = np.diag(learnt.basis.gain / learnt.basis.scale)
    parts = zip(features, units @ learnt.belief.mean, learnt.belief.spread(units), strict=True)
    return [Taste(feature=name, mean=mean, spread=spread) for name, mean, spread in parts]
