"""Starting studies, fitting them, and what they then say."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.preferences.studies import (
    FEATURES,
    ITEMS,
    USUAL,
    Study,
    answer,
    by_features,
    crowd,
    start,
)
from tests.service import ok, problem, table

STUDIES = "/preference-studies"
UTILITIES = "linear", "quadratic", "rbf"
RANGES = {"gain": [0, 30, 0.5], "treble": [-6, 6]}


@pytest.fixture(scope="module")
def fitted(service):
    study = start(service, "fitted").answer(crowd(80, 12, size=3))
    study.fit()
    return study


def test_a_fit_finds_the_population_and_beats_its_rivals(fitted):
    report = fitted.get()["report"]
    assert (report["participants"], report["answers"]) == (80, 960)
    loss, first, last = report["log_loss"], report["by_turn"][0], report["by_turn"][-1]
    assert loss["population"] < min(loss["flat"], loss["pooled"]) < loss["guess"]
    assert loss["guess"] == pytest.approx(np.log(3))
    assert first["flat"] > first["population"]
    assert last["flat"] < first["flat"]
    assert [taste["mean"] for taste in report["tastes"]] == pytest.approx(USUAL, abs=0.4)
    assert all(1 < taste["spread"] < 2 for taste in report["tastes"])


def test_a_newcomer_starts_as_the_population_and_moves_with_each_answer(fitted):
    usual = ITEMS.item[np.argsort(-ITEMS[FEATURES] @ USUAL)].tolist()
    ranking = fitted.ranking("contrary")
    assert ranking[0]["item"] in usual[:2]
    assert fitted.ranking("contrary", limit=2, offset=1) == ranking[1:3]
    rows = answer("contrary", 0, usual[-1], usual[0])
    chances = [fitted.predict("contrary", rows)[0]]
    for question in range(3):
        fitted.answer(rows.assign(question=question))
        chances.append(fitted.predict("contrary", rows)[0])
    gap = np.subtract(*(ITEMS.set_index("item").loc[item] for item in rows.item))
    people = USUAL + np.random.default_rng(0).normal(size=(10_000, 2))
    assert chances[0] == pytest.approx(expit(people @ gap).mean(), abs=0.1)
    assert chances == sorted(chances)
    assert chances[-1] > 0.8
    assert fitted.ranking("someone else") == ranking


def test_probabilities_follow_their_rows(fitted):
    rows = crowd(1, 5, size=4)[:-1]
    chances = fitted.predict("p1", rows)
    assert pd.Series(chances).groupby(rows.question).sum().tolist() == pytest.approx([1] * 5)
    shuffled = rows.sample(frac=1, random_state=0)
    assert fitted.predict("p1", by_features(shuffled)) == pytest.approx(chances[shuffled.index])


def test_the_first_participant_finds_their_best_item_before_any_fit(service, name):
    study, utilities = start(service, name), dict(zip(ITEMS.item, ITEMS.gain, strict=True))
    first, pairs = study.next("ann"), set()
    for _ in range(12):
        asked = study.next("ann")
        pairs.add(frozenset(asked["items"]))
        study.answer(answer("ann", asked["question"], *sorted(asked["items"], key=utilities.get)))
    best = study.next("ann")["best"]
    assert (best["item"], len(pairs)) == (min(utilities, key=utilities.get), 12)
    assert first["best"]["probability"] < 0.4 < 0.8 < best["probability"] <= best["near"]
    assert len(set(study.next("ann", alternatives=5)["items"])) == 5


@pytest.mark.parametrize("utility", ["quadratic", "rbf"])
def test_the_best_setting_is_found_inside_the_ranges(service, name, utility):
    study = start(service, name, items=None, ranges=RANGES, utility=utility)
    for _ in range(40):
        asked = study.next("ann")
        rows = pd.DataFrame(asked["settings"]).assign(participant="ann", question=asked["question"])
        assert rows.gain.between(0, 30).all()
        assert (rows.gain % 0.5 == 0).all()
        distance = ((rows.gain - 19) / 30) ** 2 + ((rows.treble + 2) / 12) ** 2
        study.answer(rows.assign(chosen=(np.arange(2) == distance.argmin()).astype(int)))
    best = study.next("ann")["best"]
    assert best["setting"]["gain"] == pytest.approx(19, abs=3)
    assert best["setting"]["treble"] == pytest.approx(-2, abs=1.2)
    assert study.ranking("ann")[0]["setting"] == best["setting"]


@pytest.mark.parametrize("utility", UTILITIES)
def test_a_study_of_bare_features_works_in_any_units(service, name, utility):
    rows, found = by_features(crowd(6, 8)), []
    for units in 1, 1e6:
        study = start(service, f"{name}-{units:.0f}", items=None, utility=utility)
        sent = rows.assign(gain=units * (rows.gain + 50))
        assert study.predict("p0", sent[:2]).tolist() == [0.5, 0.5]
        before = study.answer(sent).predict("p0", sent[:8])
        study.fit()
        found.append([*before, *study.predict("p0", sent[:8])])
        assert before[sent.chosen[:8] == 1].mean() > 0.55
    assert found[0] == pytest.approx(found[1], abs=0.02)
    problem(service.get(f"{study.path}/participants/p0/next"), 422, "no_items")


@pytest.mark.parametrize("utility", UTILITIES)
def test_a_sure_winner_twins_and_contradictions_give_finite_results(service, name, utility):
    items = pd.DataFrame({"item": [*"abcd"], "gain": [9, 1, 1, 2], "treble": 5})
    study = start(service, name, items=table(items), utility=utility)
    said = {"sure": ["ab"] * 60, "twins": ["bc"] * 9, "torn": ["ad", "da"] * 9}
    for who, pairs in said.items():
        study.answer(pd.concat([answer(who, at, *pair) for at, pair in enumerate(pairs)]))
    report = study.fit()
    assert np.isfinite(list(report["log_loss"].values())).all()
    pairs = {who: answer(who, 0, *pairs[0]) for who, pairs in said.items()}
    chances = {who: study.predict(who, rows)[0] for who, rows in pairs.items()}
    assert chances == pytest.approx({"sure": 0.99, "twins": 0.5, "torn": 0.55}, abs=0.07)
    for who in said:
        assert np.isfinite([[one["utility"], one["spread"]] for one in study.ranking(who)]).all()
        assert len(set(study.next(who, alternatives=4)["items"])) == 4


def test_a_stray_value_does_not_hide_the_differences_between_the_others(service, name):
    items = ITEMS.assign(gain=[5000, *ITEMS.gain[1:]])
    study = start(service, name, items=table(items))
    utilities = dict(zip(items.item, -2 * items.gain + 0.3 * items.treble, strict=True))
    for _ in range(15):
        asked = study.next("ann")
        pair = sorted(asked["items"], key=utilities.get, reverse=True)
        study.answer(answer("ann", asked["question"], *pair))
    assert utilities[study.next("ann")["best"]["item"]] > max(utilities.values()) - 0.3


def test_settings_are_round_numbers(service, name):
    study = start(service, name, items=None, features=None, ranges={"a": [-0.3, 0.3, 0.1]})
    found = [one["setting"]["a"] for one in study.ranking("ann")]
    assert found == [-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3]


def test_a_catalogue_of_twins_has_a_sure_best(service, name):
    study = start(service, name, items=table(ITEMS[:3].assign(gain=1, treble=0)), utility="rbf")
    assert study.next("ann")["best"]["probability"] == 1
    path = f"{study.path}/participants/ann/next"
    problem(service.get(path, params={"alternatives": 4}), 422, "too_few_rows")


@pytest.mark.parametrize("utility", UTILITIES)
def test_a_prior_starts_another_study_without_its_answers(service, name, utility):
    old = start(service, name, utility=utility).answer(crowd(40, 10))
    problem(service.get(f"{old.path}/prior"), 404, "no_prior")
    old.fit()
    prior, expected = old.get("/prior"), old.ranking("ann")
    by_name = start(service, f"{name}-a", prior=name, features=FEATURES[::-1])
    service.delete(old.path)
    files = {"file": ITEMS.to_csv(), "prior": json.dumps(prior)}
    ok(service.post(STUDIES, data={"name": f"{name}-b"}, files=files), 201)
    for new in by_name, start(service, f"{name}-c", prior=prior), Study(service, f"{name}-b"):
        assert (new.ranking("ann"), new.get()["answers"]) == (expected, 0)
    # Two more people add to the forty, and do not replace them.
    new.answer(crowd(2, 1, seed=1)).fit()
    assert new.get("/prior")["participants"] == 42
    assert new.ranking("ann")[0]["utility"] == pytest.approx(expected[0]["utility"], rel=0.1)


@pytest.mark.parametrize(
    "change",
    [
        {"mean": [1]},
        {"scale": [1, 0]},
        {"origin": [0]},
        {"utility": "rbf"},
        {"covariance": [[1, 2], [2, 1]]},
        {"covariance": [[1], [0, 1]]},
        {"mean": [1e300, 0]},
    ],
)
def test_a_damaged_prior_is_refused(service, fitted, name, change):
    request = {"name": name, "prior": fitted.get("/prior") | change}
    problem(service.post(STUDIES, json=request), 422, "invalid_prior")


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"features": None}, "features_needed"),
        ({"features": ["Item"]}, "invalid_request"),
        ({"ranges": {"gain": [0, 1]}}, "features_mismatch"),
        ({"ranges": RANGES | {"gain": [1, 1]}}, "invalid_request"),
        ({"ranges": RANGES | {"gain": [0, 1, 2]}}, "invalid_request"),
        ({"ranges": RANGES, "items": table(ITEMS)}, "invalid_request"),
        ({"items": table(ITEMS.assign(item="s"))}, "duplicate_item"),
        ({"items": table(ITEMS[:1])}, "too_few_rows"),
        ({"items": table(ITEMS[["item", "gain"]])}, "missing_column"),
        ({"prior": "absent"}, "invalid_prior"),
        ({"prior": "fitted", "items": table(ITEMS.assign(gain=90 + ITEMS.gain))}, "invalid_prior"),
        ({"prior": "fitted", "utility": "rbf"}, "invalid_prior"),
        ({"prior": "fitted", "features": ["gain"]}, "features_mismatch"),
    ],
)
def test_a_faulty_study_is_not_made(service, fitted, name, fields, code):
    problem(service.post(STUDIES, json={"name": name, "features": FEATURES} | fields), 422, code)
    assert name not in [one["name"] for one in ok(service.get(STUDIES))["studies"]]


def test_a_name_is_not_overwritten(service, fitted):
    problem(service.post(STUDIES, json={"name": "fitted", "features": ["x"]}), 409, "study_exists")


def test_a_fit_needs_two_people_and_is_accepted_once(service, name):
    study, key = start(service, name).answer(crowd(1, 1)), {"Idempotency-Key": name}
    problem(service.post(f"{study.path}/fit"), 422, "too_few_participants")
    study.answer(crowd(2, 1))
    first, again = (ok(service.post(f"{study.path}/fit", headers=key), 202) for _ in range(2))
    assert (again["id"], again["kind"]) == (first["id"], "preferences")
    assert service.wait(first)["report"]["log_loss"]["flat"] == pytest.approx(np.log(2))
