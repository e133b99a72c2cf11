import io

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from tests.service import findings, measurements, ok, problem, table, warnings_of
from tests.spectra import adapt, error, register, spectra, submit

LINE, NEW = spectra(100, 1, instrument=1), spectra(60, 2, instrument=1)
ALIKE = {"same_population": True}


@pytest.fixture(scope="module", autouse=True)
def summaries(service):
    first = register(service, "bench", spectra(160), rbf=True)
    for instrument in 2, 3:
        rows = spectra(160, 10 + instrument, instrument)
        register(service, f"bench{instrument}", rows, like=first)
    register(service, "own-map", spectra(100, 20), rbf=True)
    register(service, "normalised", spectra(60, 21), snv=True)
    register(service, "shorter", spectra(60, 22, points=40))
    register(service, "oil", spectra(60, 23).rename(columns={"y": "oil"}), target="oil")


def by_name(report):
    return {one["name"]: one for one in report["adaptation"]["candidates"]}


def test_without_labels_it_adapts_and_claims_no_error(service, name):
    report = adapt(service, name, ["bench"], None, LINE, **ALIKE)
    assert error(service, name, NEW) < 0.25 < 1 < error(service, "bench", NEW)
    assert (report["rmse"], report["verdict"]["outcome"], report["warnings"]) == (
        None,
        "unknown",
        [],
    )
    assert set(by_name(report)) == {"pooled", "centring", "alignment", "tca", "tca_rbf"}
    assert {(one["rmse"], one["source_rmse"]) for one in by_name(report).values()} == {(None, None)}

    (target,) = report["adaptation"]["targets"]
    before, after = (service.predict(model, LINE).mean() for model in ("bench", name))
    assert (target["before"], target["moved"]) == pytest.approx((before, after - before))
    assert f"{after - before:+.3g}" in report["verdict"]["text"]
    pooled, tca = by_name(report)["pooled"]["mmd"], by_name(report)["tca"]["mmd"]
    assert pooled["before"] == pooled["after"] == tca["before"] > 0.5 > 1e-3 > tca["after"]

    plots = report["adaptation"]["plots"]
    apart = {
        k: np.linalg.norm(np.subtract(a["centre"], b["centre"])) for k, (a, b) in plots.items()
    }
    assert max(apart["after"], apart["tca"]) < 1e-3 < 1 < apart["before"]
    source, target = plots["before"]
    assert (source["domain"], source["points"], len(target["points"])) == ("bench:1", [], 100)
    assert np.cov(np.transpose(target["points"]), ddof=0) == pytest.approx(
        np.array(target["covariance"])
    )

    assert "without labels" in problem(service.ask(name, NEW, interval=0.9), 422, "not_transferred")
    model = ok(service.get(f"/models/{name}"))
    assert (model["kind"], model["lineage"], model["target"]) == ("adapted", ["bench:1"], "y")
    assert ok(service.post(f"/models/{name}/scores", json={"data": table(NEW)}), 201)["rmse"] < 0.25


@pytest.mark.parametrize("adaptation", ["pooled", "centring", "alignment", "tca", "tca_rbf"])
def test_a_forced_candidate_is_served_alike_for_one_row_or_many(service, name, adaptation):
    report = adapt(service, name, ["bench"], None, LINE, adaptation=adaptation, **ALIKE)
    assert (report["adaptation"]["chosen"], report["adaptation"]["chosen_by"]) == (
        adaptation,
        "forced",
    )
    batch = service.predict(name, LINE)
    assert batch.mean() == pytest.approx(by_name(report)[adaptation]["mean_prediction"])
    assert service.predict(name, LINE[7:8]) == pytest.approx(batch[7:8], rel=1e-12)


@pytest.mark.parametrize("adaptation", ["auto", "tca_rbf"])
def test_components_of_new_rows_are_those_of_the_plot(service, name, adaptation):
    fields = {"components": 3, "adaptation": adaptation, **ALIKE}
    plotted = adapt(service, name, ["bench"], None, LINE, **fields)["adaptation"]["plots"]["tca"][1]

    def components(rows, model=name):
        return service.post(f"/models/{model}/components", json={"data": table(rows)})

    found = np.array(ok(components(LINE))["components"])
    assert found.shape == (100, 3)
    assert found[found[:, 0].argsort(), :2] == pytest.approx(np.array(plotted["points"]), abs=1e-6)
    assert ok(components(LINE[4:5]))["components"][0] == pytest.approx(found[4], abs=1e-9)
    problem(components(LINE, "bench"), 422, "not_adapted")


def test_a_few_labels_keep_a_real_shift_that_centring_would_erase(service, name):
    rows, new = (spectra(60, seed, instrument=1, stronger=3) for seed in (3, 4))
    adapt(service, name, ["bench"], None, rows, **ALIKE)
    assert error(service, name, new) > 2.5

    report = adapt(service, name, ["bench"], rows[:10], rows[10:], **ALIKE)
    assert error(service, name, new) < 0.2
    assert (report["sources"], report["adaptation"]["chosen_by"]) == (["bench:1"], "labels")
    errors = {name: one["rmse"] for name, one in by_name(report).items()}
    assert len(errors) == 6
    assert report["rmse"]["transferred"] < 0.3 < 1 < report["rmse"]["source_unscaled"]
    assert report["rmse"]["target_only"] <= errors["target_only"]

    reply = ok(service.ask(name, new, explain=True, interval=0.9))
    parts = (1 - reply["rho"]) * np.array(reply["learner"]) + reply["rho"] * np.array(
        reply["source"]
    )
    assert reply["predictions"] == pytest.approx(parts)
    assert new.y.between(*np.array([reply["lower"], reply["upper"]])).mean() > 0.7
    assert service.predict(name, new[3:4]) == pytest.approx(reply["predictions"][3:4], rel=1e-9)
    file = service.get(f"/models/{name}/export", params={"allow_training_data": True}).content
    session = onnxruntime.InferenceSession(file)
    (exported,) = session.run(None, {"features": new.drop(columns="y").to_numpy()})
    assert exported[:, 0] == pytest.approx(reply["predictions"])


def test_a_useless_summary_is_not_said_to_help(service, name):
    rows = LINE.assign(y=LINE["1200"] - LINE["1170"])
    report = adapt(service, name, ["bench"], rows[:40])
    assert report["adaptation"]["chosen"] == "target_only"
    assert report["verdict"]["outcome"] == "no_help"
    assert error(service, name, rows[40:]) < 0.1 * rows.y.std()


def test_blank_targets_files_and_a_refit_all_give_the_same_model(service, name):
    def csv(rows):
        return rows.to_csv(index=False).encode()

    def from_files(files, **fields):
        fields |= {"name": name, "sources": "bench"}
        job = ok(service.post("/transfer-jobs?wait=60", data=fields, files=files), 202)
        return job["report"], service.predict(job["model"], NEW)

    labelled, others = LINE[:12], LINE[12:].drop(columns="y")
    adapt(service, name, ["bench"], labelled, LINE[12:])
    expected = pytest.approx(service.predict(name, NEW))
    assert from_files({"file": csv(labelled), "unlabelled": csv(others)}, target="y")[1] == expected
    report, found = from_files({"file": csv(pd.concat([labelled, others]))}, target="y")
    assert (found, report["table"]["rows_left_out"]) == (expected, [])

    adapt(service, name, ["bench"], labelled[:7], LINE[12:])
    job = ok(service.post_file(f"/models/{name}/refit", csv(labelled)), 202)
    assert findings(job["report"])["adaptation"]["targets"][0]["rows"] == 100
    assert service.predict(name, NEW) == expected

    from_files({"file": csv(LINE[:40].assign(y=LINE.y[:7]))}, target="y")
    ok(service.post_file(f"/models/{name}/refit", csv(LINE.assign(y=LINE.y[:12]))), 202)
    assert service.predict(name, NEW) == expected

    with pd.ExcelWriter(workbook := io.BytesIO(), engine="xlsxwriter") as writer:
        labelled.to_excel(writer, sheet_name="lab")
        others.to_excel(writer, sheet_name="rest")
    files = {"file": workbook.getvalue()}
    assert from_files(files, target="y", unlabelled_sheet="rest")[1] == expected

    alone = from_files({"unlabelled": csv(others)}, **ALIKE)[1]
    assert from_files({"file": csv(others)}, **ALIKE)[1] == pytest.approx(alone)
    blank = {"file": csv(others.assign(y=None))}
    assert from_files(blank, target="y", **ALIKE)[1] == pytest.approx(alone)


def test_several_summaries_work_without_any_target_rows(service, name):
    report = adapt(service, name, ["bench", "bench2", "bench3"])
    assert set(by_name(report)) == {"pooled", "tca", "tca_rbf"}
    assert (report["adaptation"]["chosen_by"], report["rmse"]) == ("other_sources", None)
    assert all(one["source_rmse"] > 0.1 for one in by_name(report).values())
    assert error(service, name, NEW) < 0.4 * error(service, "bench", NEW)
    problem(service.delete("/models/bench3"), 409, "source_in_use")

    report = adapt(service, name, ["bench", "bench2"], None, LINE, **ALIKE)
    assert by_name(report)["alignment"]["source_rmse"] < by_name(report)["pooled"]["source_rmse"]
    assert error(service, name, NEW) < 0.25


def test_a_column_marks_several_target_domains(service, name):
    def both(seed):
        parts = [spectra(60, seed + at, at).assign(line=f"line {at}") for at in (1, 4)]
        return pd.concat(parts).sample(frac=1, random_state=0)

    rows, new = both(30), both(40)
    report = adapt(service, name, ["bench"], None, rows, domain="line", **ALIKE)
    assert {one["domain"] for one in report["adaptation"]["targets"]} == {"line 1", "line 4"}
    assert error(service, name, new) < 0.3
    problem(service.ask(name, new.assign(line="line 9")), 422, "unknown_category")
    adapt(service, name, ["bench"], None, rows, domain="line", adaptation="tca", **ALIKE)
    assert error(service, name, new.drop(columns="line")) < 0.4

    some = rows[rows.line == "line 4"][:8]
    refused = submit(service, name, ["bench"], some, rows, domain="line")
    assert "No row of 'line 1'" in problem(refused, 422, "same_population_needed")
    adapt(service, name, ["bench"], some, rows, domain="line", **ALIKE)
    assert error(service, name, new) < 0.3
    job = service.post(f"/models/{name}/refit?wait=60", json={"data": table(rows[:12])})
    assert [one["labelled"] > 0 for one in ok(job, 202)["report"]["adaptation"]["targets"]] == [
        True
    ] * 2
    assert error(service, name, new) < 0.2


def test_signs_of_unlike_samples_are_pointed_out(service, name):
    report = adapt(service, name, ["bench"], None, LINE[LINE.y.sub(10).abs() < 0.2], **ALIKE)
    assert set(warnings_of(report)) == {"few_unlabelled", "unlike_population"}


@pytest.mark.parametrize("unit", [1e-9, 100, 1e6, 1e12])
def test_spectra_in_other_units_need_labels(service, name, unit):
    rows, new = ((unit * frame).assign(y=frame.y) for frame in (LINE, NEW))
    job = ok(submit(service, name, ["bench"], None, rows, **ALIKE), 202)
    assert job["error"]["code"] == "other_units"
    adapt(service, name, ["bench"], rows[:10])
    assert error(service, name, new) < 0.3


def test_repeated_scans_are_held_out_together(service, name):
    scans = pd.concat([LINE[:7]] * 3)
    scans.iloc[:, :-1] += np.random.default_rng(0).normal(0, 1e-3, (21, 60))
    report = adapt(service, name, ["bench"], scans, LINE[7:])
    assert report["grouping"]["groups"] == 7
    assert report["rmse"]["transferred"] > 0.5 * error(service, name, NEW)


def test_a_summary_is_also_an_ordinary_source(service, name):
    report = adapt(service, name, ["bench", "oil"], LINE[:20], adaptation="none")
    assert (report["adaptation"], len(report["ranking"])) == (None, 2)


def test_the_key_of_a_retry_covers_the_unlabelled_rows(service, name):
    def send(rows):
        request = {"name": name, "sources": "bench", **ALIKE}
        files, headers = {"unlabelled": rows.to_csv()}, {"Idempotency-Key": name}
        return service.post("/transfer-jobs?wait=60", data=request, files=files, headers=headers)

    assert ok(send(LINE), 202)["id"] == ok(send(LINE), 202)["id"]
    problem(send(NEW), 409, "idempotency_key_reused")


GAP = LINE.mask(np.eye(100, 61, -4, dtype=bool))
FLAT = LINE.mask(np.arange(100)[:, None] == np.full(61, 2), 1.0)


@pytest.mark.parametrize(
    ("sources", "rows", "fields", "code", "words"),
    [
        (["bench"], (None, LINE), {}, "same_population_needed", "changed samples"),
        (["bench"], (), {}, "too_few_rows", "nothing to adapt to"),
        (["bench"], (None, LINE[:3]), ALIKE, "too_few_rows", "has 3 rows"),
        (["bench"], (LINE[:3], LINE), ALIKE, "too_few_rows", "3 rows have a target"),
        (["bench"], (NEW, GAP), {}, "missing_value", "In `unlabelled`: Row 5"),
        (["bench"], (None, spectra(points=30)), ALIKE, "grid_mismatch", "30 wavelengths"),
        (["normalised"], (None, FLAT), ALIKE, "flat_spectrum", "Row 3"),
        (["bench"], (None, LINE), {"target": "y"}, "invalid_request", "labelled rows"),
        (["bench", "own-map"], (), {}, "summaries_differ", "RBF maps"),
        (["bench", "normalised"], (), {}, "summaries_differ", "SNV"),
        (["bench", "shorter"], (), {}, "summaries_differ", "40 wavelengths"),
        (["bench", "oil"], (LINE,), {}, "summaries_differ", "'oil'"),
        (["shorter"], (LINE,), {"adaptation": "tca_rbf"}, "invalid_adaptation", "--kernel rbf"),
        (["bench"], (None, LINE), {"adaptation": "target_only"}, "invalid_adaptation", "labelled"),
        (["bench", "bench2"], (), {"adaptation": "centring"}, "invalid_adaptation", "needs rows"),
        (["bench"], (LINE,), {"domain": "1100"}, "features_mismatch", "own columns"),
        (["bench"], (LINE.assign(n=range(100)),), {"domain": "n"}, "too_many_domains", "100"),
        (["partner"], (None, measurements()), ALIKE, "summaries_needed", "taurho summarize"),
        (["partner"], (), {}, "invalid_request", "`data`"),
    ],
)
@pytest.mark.usefixtures("leaves_nothing")
def test_refusals(service, sources, rows, fields, code, words):
    assert words in problem(submit(service, "refused", sources, *rows, **fields), 422, code)
