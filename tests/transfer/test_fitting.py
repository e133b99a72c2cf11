import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from app.methods.blend import RHOS, TAUS
from tests.service import FEATURES, findings, measurements, ok, problem

ROWS, NEW = measurements(), measurements(300, seed=1)


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


def test_the_papers_transfer_beats_the_source_and_the_rows_alone(service, partner, name):
    report = service.fit(name, "partner", ROWS, method="paper")["report"]
    transferred = rmse(service.predict(name, NEW) - NEW.y)
    service.fit(name, "partner", ROWS, method="paper", tau=[0], rho=[0])
    assert transferred < 0.6 * rmse(service.predict(name, NEW) - NEW.y)
    assert transferred < 0.6 * rmse(partner.predict(NEW[FEATURES]) - NEW.y)

    errors, surfaces = report["rmse"], {s["learner"]: s for s in report["landscape"]}
    assert list(surfaces) == ["ridge", "forest", "mlp"]
    cells = np.array([surface["rmse"] for surface in surfaces.values()])
    assert cells.shape == (3, len(TAUS), len(RHOS))
    won = surfaces[report["learner"]]["rmse"][TAUS.index(report["tau"])][RHOS.index(report["rho"])]
    assert errors["transferred"] == pytest.approx(won) == pytest.approx(cells.min())
    assert errors["target_only"] == pytest.approx(cells[:, TAUS.index(0), 0].min())
    assert errors["source_only"] == pytest.approx(cells[0, 0, -1])
    assert errors["source_unscaled"] == pytest.approx(
        rmse(partner.predict(ROWS[FEATURES]) - ROWS.y)
    )


def test_equations_6_and_7_are_served(service, partner, name):
    ridge = {"name": "ridge", "alpha": 0}
    service.fit(
        name,
        "partner",
        ROWS,
        method="paper",
        tau=-0.7,
        rho=0.3,
        learners=[ridge],
        source_scale="none",
    )
    z = (ROWS.y + 0.7 * partner.predict(ROWS[FEATURES])) / 1.7
    learner = Ridge(1e-12).fit(ROWS[FEATURES], z).predict(NEW[FEATURES])
    source = partner.predict(NEW[FEATURES])
    parts = ok(service.ask(name, NEW, explain=True))
    assert parts["rho"] == 0.3
    assert parts["learner"] == pytest.approx(learner)
    assert parts["source"] == pytest.approx(source)
    assert parts["predictions"] == pytest.approx(0.7 * learner + 0.3 * source)


def test_a_source_in_other_units_is_served_in_the_targets(service, name):
    service.register_callable(name, "wave")
    rows, new = (frame.assign(y=273 - 300 * np.sin(2 * frame.a)) for frame in (ROWS, NEW))
    report = service.fit("kelvin", name, rows)["report"]
    assert report["regime"] == "source_only"
    assert report["source_scale"] == pytest.approx({"slope": -100, "intercept": 273})
    assert ok(service.ask("kelvin", new, explain=True))["source"] == pytest.approx(new.y)


@pytest.mark.parametrize("learner", ["ridge", "forest", "mlp"])
def test_a_seed_gives_the_same_model(service, name, learner):
    def fit(seed):
        report = service.fit(name, "partner", ROWS, learners=[learner], seed=seed)["report"]
        return report["landscape"], service.predict(name, NEW).tolist()

    assert fit(7) == fit(7) != fit(8)


def test_listed_settings_are_all_tried(service, name):
    learners = [
        {"name": "ridge", "alpha": [1e6, 0.1]},
        {"name": "forest", "n_estimators": 3, "max_depth": [1, None]},
        {"name": "mlp", "hidden_layer_sizes": [4, 2], "max_iter": 2},
        {"name": "mlp", "hidden_layer_sizes": [[2], [3, 3]], "max_iter": 2},
    ]
    report = service.fit(name, "partner", ROWS, learners=learners, tau=[0.8, 0, 0.8])["report"]
    tried = [surface["settings"] for surface in report["landscape"]]
    assert [settings["alpha"] for settings in tried[:2]] == [1e6, 0.1]
    assert [settings["max_depth"] for settings in tried[2:4]] == [1, None]
    assert [settings["hidden_layer_sizes"] for settings in tried[4:]] == [[4, 2], [2], [3, 3]]
    assert (report["settings"], report["landscape"][0]["tau"]) == ({"alpha": 0.1}, [0, 0.8])


def test_every_form_of_input_gives_one_model(service, name):
    rows = ROWS.assign(y=ROWS.y.mask(ROWS.index.isin([0, 7])), note="text")
    rows.loc[7, "a"] = np.nan
    options = {"tau": [-1, 0.8], "learners": ["forest", {"name": "ridge", "alpha": 2}]}
    clean = service.fit(name, "partner", rows.dropna(), **options)["report"]
    expected = service.predict(name, NEW).tolist()

    def check(job):
        assert job["report"]["rows"] == {"used": 38, "without_target": 2}
        assert findings(job["report"]) == findings(clean)
        assert service.predict(job["model"], NEW).tolist() == expected

    cells = rows.astype(object).where(rows.notna(), None)
    bare = {"data": cells[FEATURES].to_numpy().tolist(), "target": cells.y.tolist()}
    for form in {}, {"data": cells.to_dict("records")}, bare:
        check(service.fit(name, "partner", rows, **options, **form))
    fields = {"name": name, "sources": "partner", "target": "y", "tau": [-1, 0.8], "seed": ""}
    fields["learners"] = ["forest", json.dumps(options["learners"][1])]
    reply = service.post("/transfer-jobs?wait=60", data=fields, files={"file": rows.to_csv()})
    check(ok(reply, 202))


def test_a_source_without_names_takes_bare_rows_or_features(service, name):
    source = Ridge().fit(NEW[FEATURES].to_numpy(), NEW.y)
    assert service.register("nameless", source)["features"] is None
    problem(service.submit(name, "nameless", ROWS), 422, "features_needed")
    bare = {"data": ROWS[FEATURES].to_numpy().tolist(), "target": ROWS.y.tolist()}
    service.fit(name, "nameless", ROWS, **bare)
    problem(service.ask(name, NEW), 422, "features_needed")
    expected = service.predict(name, NEW, data=NEW[FEATURES].to_numpy().tolist())
    assert service.predict(name, NEW[["c", "b", "a"]], features=FEATURES) == pytest.approx(expected)

    service.fit(name, "nameless", ROWS[["y", "c", "b", "a"]], features=FEATURES)
    assert service.predict(name, NEW) == pytest.approx(expected)


def test_the_learner_can_read_other_columns_than_the_source(service, name):
    service.register_callable(name, "wave")
    rows, new = (frame.assign(extra=frame.b, b=0.0) for frame in (ROWS, NEW))
    assert service.fit("extra", name, rows, features=["extra"])["report"]["features"] == ["extra"]
    assert ok(service.get("/models/extra"))["features"] == [*FEATURES, "extra"]
    assert rmse(service.predict("extra", new) - new.y) < 0.3


@pytest.mark.parametrize("learner", ["ridge", "forest", "mlp"])
@pytest.mark.parametrize("method", ["auto", "paper"])
def test_constants_fit(service, name, learner, method):
    def fit(source, rows):
        report = service.fit(name, source, rows, learners=[learner], method=method)["report"]
        return report["rmse"], service.predict(name, NEW)

    assert fit("partner", ROWS.assign(y=0.1))[1] == pytest.approx(0.1, abs=1e-12)
    assert fit("partner", ROWS.assign(a=1.1, b=0, c=7))[0]["transferred"] < 1.1 * ROWS.y.std()
    assert rmse(fit("partner", ROWS.assign(c=0.7))[1] - NEW.y) < 0.5 * NEW.y.std()
    service.register_callable("constant", "constant")
    errors, _ = fit("constant", ROWS)
    assert errors["transferred"] <= errors["target_only"] * (1 if method == "paper" else 1.2)


def test_five_rows_fit(service, name):
    assert service.fit(name, "partner", ROWS[:5])["report"]["rows"]["used"] == 5


def test_more_columns_than_rows_fit(service, name):
    rng = np.random.default_rng(0)
    spectra = pd.DataFrame(rng.normal(size=(300, 3)) @ rng.normal(size=(3, 1037))).add_prefix("nm")
    service.register("spectra", Ridge().fit(spectra[100:], spectra.nm0[100:]))
    rows = spectra[:100].assign(y=spectra.nm0 + spectra.nm1)
    service.fit(name, "spectra", rows[:14])
    assert rmse(service.predict(name, rows[14:]) - rows.y[14:]) < 0.1 * rows.y.std()
