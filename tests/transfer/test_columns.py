"""Categories, missing values and other headers, from a job's table to its predictions."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.service import FEATURES, findings, measurements, ok, problem, table, warnings_of
from tests.sources import zoo
from tests.tables.reading import xls, xlsx

ROWS, NEW = measurements(), measurements(30, seed=1)
EXTRA = [*FEATURES, "solvent"]


def with_solvent(rows, names=("water", "ethanol")):
    solvent = np.resize(names, len(rows))
    return rows.assign(solvent=solvent, y=rows.y + 5 * (solvent == "water"))


def refit(service, name, rows, **fields):
    return service.post(f"/models/{name}/refit?wait=60", json={"data": table(rows)} | fields)


def test_every_file_gives_the_model_that_json_gives(service, name):
    rows = with_solvent(ROWS).round(6)
    rows.loc[3, "b"], rows.loc[4, "solvent"] = np.nan, None
    clean = service.fit(name, "partner", rows, features=EXTRA)["report"]
    expected = service.predict(name, rows).tolist()
    cells = [["Run 7"], [], [f" {c.upper()}" for c in rows], *table(rows)["rows"]]
    german = "sep=;\r\n" + rows.to_csv(sep=";", decimal=",", na_rep="NA").replace("\n", ";\r\n")
    files = rows.to_csv(sep="\t").encode("utf-16"), german, rows.to_parquet()
    for file in *files, xlsx(data=cells), xls(cells):
        fields = {"name": name, "sources": "partner", "target": "y", "features": EXTRA}
        report = ok(service.post_file("/transfer-jobs", file, **fields), 202)["report"]
        assert findings(report) == findings(clean)
        assert ok(service.post_file("/predict", file, model=name))["predictions"] == expected


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_a_column_of_text_that_the_source_never_had_is_learnt(service, name, method):
    service.fit(name, "partner", with_solvent(ROWS), features=EXTRA, method=method)
    new = with_solvent(NEW, ["ethanol", "water", "water"])
    assert np.std(service.predict(name, new) - new.y) < 1.2
    known, unknown = (ok(service.ask(name, ROWS[:1].assign(solvent=s))) for s in ("water", "oil"))
    assert (known["outside"], unknown["outside"]) == ([False], [True])
    assert "'solvent'" in unknown["warnings"][0]


def test_a_slip_in_a_column_of_numbers_does_not_make_it_categories(service, name):
    rows = ROWS.assign(lot=["<0.05", *range(1, 40)])
    reply = service.submit(name, "partner", rows, features=["a", "lot"])
    detail = problem(reply, 422, "not_a_number")
    assert detail.startswith("Row 1, column 'lot': '<0.05'")
    assert "`categorical`" in detail
    report = service.fit(name, "partner", rows, features=["a", "lot"], categorical=["lot"])[
        "report"
    ]
    assert "40 of its 40 categories" in report["table"]["columns"][-1]["note"]


def test_a_sources_categories_are_kept_to(service, name):
    model, new = zoo.fitted("one dropped")
    service.register(name, model)
    rows, lab = new[:40].assign(y=model.predict(new[:40]) + 1), f"{name}-lab"
    for column, value in ("solvent", "oil"), ("cylinders", 5):
        wrong = rows.assign(**{column: rows[column].mask(rows.index == 2, value)})
        reply = service.submit(lab, name, wrong)
        assert f"Row 3, column '{column}'" in problem(reply, 422, "unknown_category")
    service.fit(lab, name, rows, source_scale="none")
    assert ok(service.ask(lab, rows, explain=True))["source"] == pytest.approx(rows.y - 1)
    assert "'oil'" in problem(service.ask(lab, rows.assign(solvent="oil")), 422, "unknown_category")


def test_a_source_that_was_built_for_unknown_categories_gets_them(service, name):
    model, new = zoo.fitted("commonest")
    service.register(name, model)
    rows = new[:40].assign(solvent=["oil", "water", np.nan, "wax"] * 10, y=np.arange(40) % 4)
    reply = ok(service.ask(name, rows))
    assert reply["predictions"] == pytest.approx(model.predict(rows))
    assert "'oil', 'wax' in 'solvent'" in reply["warnings"][0]
    report = service.fit(f"{name}-lab", name, rows, source_scale="none")["report"]
    assert "'oil', 'wax' in 'solvent'" in warnings_of(report)["unknown_to_source"]
    parts = ok(service.ask(f"{name}-lab", rows, explain=True))
    assert parts["source"] == pytest.approx(reply["predictions"])
    assert parts["predictions"] == pytest.approx(rows.y, abs=0.5)


def test_a_missing_feature_is_imputed_and_flagged_though_first_seen_at_prediction(service, name):
    service.register_callable(name, "wave")
    rows = ROWS.assign(d=NEW.b.reindex(ROWS.index, fill_value=0)).eval("y = y + 3 * d")
    service.fit(f"{name}-lab", name, rows, features=[*FEATURES, "d"])
    new = pd.concat([rows[:1]] * 2).assign(d=[None, rows.d.median()])
    reply = ok(service.ask(f"{name}-lab", new, interval=0.9))
    assert reply["imputed"] == [True, False]
    assert reply["predictions"][0] == pytest.approx(reply["predictions"][1])
    widths = np.subtract(reply["upper"], reply["lower"])
    assert widths[0] > 3 * widths[1]

    # This source cannot take one.
    for refused in (
        service.ask(f"{name}-lab", new.assign(b=[1, None])),
        service.submit(name, name, rows.assign(b=rows.b.mask(rows.index == 1))),
    ):
        assert "Row 2, column 'b'" in problem(refused, 422, "missing_value")


def test_a_sentinel_is_fitted_only_on_the_users_word_and_then_stays_missing(service, name):
    gaps = ROWS.assign(b=ROWS.b.mask(ROWS.index < 3), y=ROWS.y.mask(ROWS.index == 5))
    coded = gaps.fillna(-200)
    assert "`missing_values`" in problem(
        service.submit(name, "partner", coded), 422, "suspected_sentinel"
    )
    assert service.fit(name, "partner", coded, real_values=[-200])["report"]["rows"]["used"] == 40
    expected = service.fit(name, "partner", gaps)["report"]
    assert service.fit(name, "partner", coded, missing_values=[-200])["report"] == expected
    assert ok(service.ask(name, coded)) == ok(service.ask(name, gaps))
    assert ok(refit(service, name, coded), 202)["report"]["refit"]["added"] == 0
    problem(refit(service, name, NEW[:1].assign(c=9999)), 422, "suspected_sentinel")


def test_rows_are_not_replicates_for_being_blank(service, name):
    rows = pd.concat(
        [ROWS, ROWS[:2].assign(c=np.nan), ROWS[:2].assign(c=np.nan)], ignore_index=True
    )
    rows.loc[10:19, FEATURES] = np.nan
    assert service.fit(name, "partner", rows)["report"]["grouping"]["rows"] == 4


def test_a_fraction_stays_one_in_a_column_that_was_whole(service, name):
    rows = ROWS.assign(b=np.arange(40) % 5).eval("y = 10 * b")
    service.fit(name, "partner", rows)
    new = rows[:1].assign(b=1.5)
    found = service.predict(name, new)
    assert found == pytest.approx(15, abs=0.5)
    assert ok(service.post_file("/predict", new.to_csv(), model=name))["predictions"] == found


def test_refits_that_wait_in_line_each_bring_their_categories(service, name):
    parts = [
        with_solvent(ROWS[at : at + 14], s) for at, s in ((0, "water"), (14, "oil"), (28, "wax"))
    ]
    service.fit(name, "partner", parts[0], features=EXTRA)
    for part in parts[1:]:
        job = ok(service.post(f"/models/{name}/refit", json={"data": table(part)}), 202)
    assert service.wait(job)["model"] == f"{name}:3"
    every = pd.concat(parts)
    service.fit("whole", "partner", every, features=EXTRA)
    assert service.predict(name, every).tolist() == service.predict("whole", every).tolist()


def test_rename_is_kept_with_the_model(service, name):
    service.fit(name, "partner", ROWS)
    expected, rename = service.predict(name, NEW).tolist(), {"a (mm)": "a"}
    ours, new = (rows.rename(columns={"a": "a (mm)"}) for rows in (ROWS, NEW))
    assert "'a (mm)' for 'a'" in problem(
        service.submit(name, "partner", ours), 422, "missing_column"
    )
    fields = {"name": name, "sources": "partner", "target": "y", "rename": json.dumps(rename)}
    ok(service.post_file("/transfer-jobs", ours.to_csv(), **fields), 202)
    assert ok(service.get(f"/models/{name}"))["rename"] == rename
    for rows, more in (new, {}), (NEW, {}), (new, {"rename": rename}):
        assert service.predict(name, rows, **more).tolist() == expected
    assert ok(refit(service, name, new), 202)["report"]["rows"]["used"] == 70
    assert (service.predict("partner", new, rename=rename) == service.predict("partner", NEW)).all()


def test_a_renamed_model_can_be_renamed_again_by_the_sources_names(service, name):
    first, second = {"a": "A (mm)", "y": "Yield"}, {"a": "len", "y": "Y2"}
    service.fit(
        name, "partner", ROWS.rename(columns=first), rename={v: k for k, v in first.items()}
    )
    rows, rename = NEW.rename(columns=second), {v: k for k, v in second.items()}
    scored = service.post(f"/models/{name}/scores", json={"data": table(rows), "rename": rename})
    assert ok(scored, 201)["rmse"] == pytest.approx(
        np.sqrt(np.mean((service.predict(name, NEW) - NEW.y) ** 2))
    )
    assert service.fit(f"{name}-2", name, rows, rename=rename)["report"]["features"][0] == "len"


def test_rename_never_lets_another_column_of_the_sources_name_be_read(service, name):
    service.fit(name, "partner", ROWS)
    expected = service.predict(name, NEW).tolist()
    swapped = {"a": "b", "b": "a"}
    service.fit(name, "partner", ROWS.rename(columns=swapped), rename=swapped)
    assert service.predict(name, NEW.rename(columns=swapped)).tolist() == expected
    service.fit(name, "partner", ROWS.assign(x=ROWS.a, a=7), rename={"x": "a"})
    assert service.predict(name, NEW.assign(x=NEW.a, a=7)).tolist() == expected
    assert "'x'" in problem(service.ask(name, NEW), 422, "missing_column")
    for rename, code in [
        ({"a": "x"}, "invalid_rename"),
        ({"b": "a"}, "invalid_rename"),
        ({"x": "a"}, "missing_column"),
        ({"x": "a", "y": "a"}, "invalid_request"),
    ]:
        problem(service.submit(name, "partner", ROWS, rename=rename), 422, code)


def test_a_dry_run_shows_what_the_report_will_and_makes_nothing(service, name):
    rows = ROWS.assign(note="x", sample=range(40)).rename(columns={"b": "B "})
    rows.loc[1, "y"] = rows.loc[3, "B "] = np.nan
    cells = [list(rows), *table(rows)["rows"]]
    book = xlsx(May=cells, June=[*cells[:6], [], *cells[6:]])
    fields = {"name": name, "sources": "partner", "target": "y", "sheet": "June"}
    before = service.contents()
    dry = ok(service.post_file("/transfer-jobs", book, dry_run=True, **fields))
    assert ok(service.post("/transfer-jobs?dry_run=true", data=fields, files={"file": book})) == dry
    assert service.contents() == before

    used = dry["table"]
    assert (used["sheet"], used["rows"]) == ("June", 39)
    assert [(c["header"], c["missing"]) for c in used["columns"]] == [("a", 0), ("B ", 1), ("c", 0)]
    assert [column["name"] for column in used["columns_left_out"]] == ["note", "sample"]
    left = {why["reason"]: why["rows"] for why in used["rows_left_out"]}
    assert left == {"It is empty.": [6], "It has no target.": [2]}
    report = ok(service.post_file("/transfer-jobs", book, **fields), 202)["report"]
    assert {key: report[key] for key in dry} == dry
    assert ok(refit(service, name, NEW, dry_run=True))["table"]["rows"] == 30


def test_all_sources_passes_over_those_that_need_a_missing_value(service, name):
    service.register(name, zoo.ridge().fit(ROWS[["a"]].add_prefix(name), ROWS.y))
    service.register(f"{name}-b", zoo.ridge().fit(ROWS[["b"]].add_prefix(name), ROWS.y))
    rows = ROWS.assign(a=ROWS.a.mask(ROWS.index == 4)).add_prefix(name)
    dry = ok(service.submit(name, "all", rows, target=f"{name}y", dry_run=True))
    assert dry["sources"] == [f"{name}-b:1"]
    assert "Row 5" in next(s["reason"] for s in dry["skipped"] if s["model"] == f"{name}:1")
