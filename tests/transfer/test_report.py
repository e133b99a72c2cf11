import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from app.methods.blend import RHOS, TAUS
from tests.service import FEATURES, findings, measurements, ok, problem, warnings_of

ROWS, NEW = measurements(), measurements(300, seed=1)


def test_the_default_is_an_average_that_is_one_blend(service, name):
    report = service.fit(name, "partner", ROWS)["report"]
    members = report["members"]
    assert (report["method"], report["warnings"]) == ("auto", [])
    assert sum(member["weight"] for member in members) == pytest.approx(1)
    assert "gaussian_process" in [member["learner"] for member in members]
    assert report["served_rho"] == pytest.approx(sum(m["weight"] * m["rho"] for m in members))

    ridge, forest = report["landscape"]
    assert np.shape(ridge["rmse"]) == (len(TAUS), len(RHOS))
    assert forest["tau"] == [0, 0.4, 0.8]
    best = {"ridge": ridge, "forest": forest}[report["learner"]]
    cell = best["rmse"][best["tau"].index(report["tau"])][RHOS.index(report["rho"])]
    assert cell == min(np.min(ridge["rmse"]), np.min(forest["rmse"]))

    parts = {
        key: np.array(value) for key, value in ok(service.ask(name, NEW, explain=True)).items()
    }
    assert parts["rho"] == report["served_rho"]
    blend = (1 - parts["rho"]) * parts["learner"] + parts["rho"] * parts["source"]
    assert parts["predictions"] == pytest.approx(blend)
    service.fit(name, "partner", ROWS, method="paper")
    assert np.std(blend - NEW.y) < np.std(service.predict(name, NEW) - NEW.y)


def test_the_verdict_says_whether_the_source_helped(service, name):
    verdicts = {}
    for source in "wave", "junk", "constant":
        service.register_callable(name, source)
        verdicts[source] = (report := service.fit("judged", name, ROWS[:20])["report"])["verdict"]
    assert [verdict["outcome"] for verdict in verdicts.values()] == ["helped", "no_help", "no_help"]
    helped = verdicts["wave"]
    assert 0 < helped["gain_interval"][0] < helped["gain"] < helped["gain_interval"][1]
    assert f"{helped['gain']:.0%} lower" in helped["text"]
    assert list(warnings_of(report)) == ["source_constant"]


def test_a_source_that_explodes_is_named_and_stood_in_for(service, name):
    service.register_callable(name, "explodes")
    report = service.fit("exploded", name, ROWS)["report"]
    rows = ", ".join(map(str, 1 + np.flatnonzero(ROWS.c > 1.2)))
    assert f"rows {rows}." in warnings_of(report)["source_exploded"]
    reply = ok(service.ask("exploded", NEW, interval=0.9, explain=True))
    assert np.std(reply["predictions"] - NEW.y) < 0.5 * NEW.y.std()
    assert np.array(reply["outside"])[NEW.c > 1.2].all()
    assert f"{name}:1" in reply["warnings"][-1]


@pytest.mark.parametrize("scaler", [StandardScaler, RobustScaler, MinMaxScaler])
def test_columns_in_other_units_than_the_sources_are_named(service, name, scaler):
    kelvin = NEW.assign(a=350 + 20 * NEW.a, b=900 + 300 * NEW.b, c=5)
    service.register(name, make_pipeline(scaler(), Ridge()).fit(kelvin[FEATURES], kelvin.y))
    rows = ROWS.assign(a=350 + 20 * ROWS.a, b=900 + 300 * ROWS.b, c=20)

    def detail(rows):
        return warnings_of(service.fit("units", name, rows)["report"]).get("far_from_source", "")

    assert not detail(rows)
    for column, values in ("a", rows.a - 273.15), ("b", rows.b / 1000), ("b", rows.b * 1000):
        found = detail(rows.assign(**{column: values}))
        assert [each for each in FEATURES if f"'{each}'" in found] == [column]


@pytest.mark.parametrize("leak", [lambda y: 3 - y / 100, np.exp, lambda y: y.round(1)])
def test_a_column_that_gives_the_target_away_is_named(service, name, leak):
    rows = ROWS.assign(derived=leak(ROWS.y))
    report = service.fit(name, "partner", rows, features=[*FEATURES, "derived"])["report"]
    assert "from 'derived'." in warnings_of(report)["target_leak"]


def replicates(jitter):
    """Twelve samples, each measured four times. Nothing predicts a sample's value."""
    rng = np.random.default_rng(0)
    rows = measurements(12).assign(y=rng.normal(size=12), label=list("abcdefghijkl"))
    rows = pd.concat([rows] * 4, ignore_index=True)
    return rows.assign(y=rows.y + rng.normal(0, 0.01, 48), a=rows.a + rng.normal(0, jitter, 48))


@pytest.mark.parametrize("method", ["auto", "paper"])
@pytest.mark.parametrize(
    ("jitter", "column", "fields", "by"),
    [
        (0, "note", {}, "identical features"),
        (0.001, "Sample ID", {}, "the column 'Sample ID'"),
        (0.001, "batch", {"group": "batch"}, "the column 'batch'"),
    ],
)
def test_replicates_stay_in_one_fold(service, name, method, jitter, column, fields, by):
    rows = replicates(jitter).rename(columns={"label": column})
    report = service.fit(name, "partner", rows, method=method, **fields)["report"]
    assert report["grouping"] == {"by": [by], "groups": 12, "rows": 48, "ignored": []}
    assert report["rmse"]["transferred"] > 0.6 * rows.y.std()


def test_a_file_groups_as_json_does_and_keeps_no_id(service, name):
    rows = replicates(0.001).rename(columns={"label": "sample"})
    rows["sample"] = "SECRET-" + rows["sample"]
    expected = service.fit(name, "partner", rows)["report"]
    rows.loc[::5, "sample"] = rows["sample"].str.lower() + " "
    fields = {"name": name, "sources": "partner", "target": "y"}
    reply = service.post("/transfer-jobs?wait=60", data=fields, files={"file": rows.to_csv()})
    assert findings(ok(reply, 202)["report"]) == findings(expected)
    secrets = [word.encode(form) for word in ("SECRET", "secret") for form in ("utf-8", "utf-32le")]
    assert not any(secret in service.blob(key) for key in service.blobs() for secret in secrets)


@pytest.mark.parametrize("jitter", [0, 0.001])
def test_a_column_that_only_looks_like_an_id_does_not_hide_replicates(service, name, jitter):
    rows = replicates(jitter).assign(
        material="steel", sample_no=range(48), compound_1=[*range(6)] * 8
    )
    rows = rows.assign(specimen=rows.label) if jitter else rows
    report = service.fit(name, "partner", rows, features=[*FEATURES])["report"]
    assert (report["grouping"]["groups"], report["warnings"]) == (12, [])


def test_sodium_is_a_group(service, name):
    text = ROWS.assign(cation=["Li", "Na", "K", "none"] * 10).to_csv()
    fields = {"name": name, "sources": "partner", "target": "y", "group": "cation"}
    job = ok(service.post("/transfer-jobs?wait=60", data=fields, files={"file": text}), 202)
    assert job["report"]["grouping"]["groups"] == 4


def test_blank_ids_are_not_one_sample(service, name):
    rows = ROWS.assign(sample=[1, 1.0, *[None] * 38])
    grouping = service.fit(name, "partner", rows)["report"]["grouping"]
    assert (grouping["groups"], grouping["rows"]) == (39, 2)
    assert "Row 3" in problem(
        service.submit(name, "partner", rows, group="sample"), 422, "missing_value"
    )


def test_too_few_groups_are_said_so(service, name):
    rows = replicates(0).query("label < 'd'")
    report = service.fit(name, "partner", rows)["report"]
    assert report["grouping"]["groups"] == 12
    assert "identical features" in warnings_of(report)["too_few_groups"]
    assert service.fit(name, "partner", rows, group="label")["report"]["folds"] == 3
    assert "are 3" in ok(service.ask(name, rows, interval=0.9))["warnings"][0]
    problem(
        service.submit(name, "partner", rows.query("label < 'c'"), group="label"),
        422,
        "too_few_groups",
    )
