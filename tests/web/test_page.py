import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

from tests.preferences.studies import ITEMS, crowd
from tests.service import FEATURES, KEY, measurements, ok, saved
from tests.spectra import spectra, summary_of

MODEL, TABLE = "Drop a model, or choose one", "Drop a table, or choose one"
MARKUP = "<img src=x onerror=alert(1)><a href='x'>y</a>"


def csv(frame):
    return frame.to_csv(index=False).encode()


def test_from_a_model_and_a_spreadsheet_to_a_report_and_predictions(visit, demo):
    page, odd = visit.open(), {"temperature": "Temperature (°C)", "yield": MARKUP}
    lab = pd.read_csv(demo.folder / "lab.csv").rename(columns=odd)
    lab.assign(batch=[n // 2 for n in range(20)], lot="a").to_excel(
        demo.folder / "my lab.xlsx", index=False
    )
    visit.sees("Add a model and a table first")
    assert KEY not in page.url
    visit.looks_right("start")
    visit.drop(MODEL, "partner.joblib")
    visit.drop(TABLE, "my lab.xlsx")
    visit.click("Take the suggestions")
    visit.choose("The column to predict", MARKUP)
    visit.refusals.add(422)
    visit.choose("Replicates", "lot")
    expect(page.locator("label", has_text="Replicates").get_by_role("alert")).to_contain_text(
        "'lot'"
    )
    visit.looks_right("refusal")
    visit.choose("Replicates", "batch")
    visit.sees("20 rows and 4 inputs")
    visit.looks_right("transfer")
    visit.click("Start")

    expect(page.locator("article h2").first).to_have_text("The source helps")
    report = ok(demo.get("/models/my-lab"))["report"]
    assert (report["table"]["target"], report["grouping"]["groups"]) == (MARKUP, 10)
    visit.sees(report["verdict"]["text"])
    visit.looks_right("report")
    expect(page.locator(".heatmaplayer image")).to_have_count(2)
    expect(page.locator(".chart .errorbar")).to_have_count(20)
    expect(page.locator(".xtitle").first).to_have_text(f"Measured {MARKUP}")
    kept = visit.saved("Save as one HTML file")

    visit.click("Predict with it", "link")
    new = pd.read_csv(demo.folder / "new.csv")
    expected = demo.predict("my-lab", new)
    visit.drop("Drop a table of new rows", "new.csv", csv(new.rename(columns={"hours": "h"})))
    visit.choose("hours", "h")
    visit.click("Go on")
    assert pd.read_csv(visit.saved("Download CSV")).prediction.tolist() == pytest.approx(expected)
    assert pd.read_excel(
        visit.saved("Download Excel"), engine="openpyxl"
    ).prediction.tolist() == pytest.approx(expected)
    for box, value in zip(page.locator("form.card input").all(), new.iloc[0], strict=True):
        box.fill(str(value).replace(".", ","))
    page.keyboard.press("Enter")
    visit.sees("write a number")
    for box, value in zip(page.locator("form.card input").all(), new.iloc[0], strict=True):
        box.fill(str(value))
    page.keyboard.press("Enter")
    expect(page.locator(".figure")).to_contain_text(f"{expected[0]:.5g}")
    visit.looks_right("predict")

    assert KEY not in demo.log() + kept.read_text()
    page.goto(kept.as_uri())
    visit.sees(report["verdict"]["text"])
    assert page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0)") == [True] * 3
    assert page.locator("script, a, link").count() == 0
    visit.looks_right("saved")


def test_measuring_more_makes_a_version_that_an_alias_can_move_to(visit, demo):
    page = visit.open("models")
    visit.sees("demo-partner:1")
    visit.looks_right("models")
    visit.click("demo-lab:1", "link")
    visit.sees("The source helps")
    visit.looks_right("demo-report")
    visit.click("Measure next", "link")
    new = pd.read_csv(demo.folder / "new.csv")
    visit.drop("Drop a table of candidates", "new.csv")
    best = ok(demo.post_file("/models/demo-lab/suggestions", csv(new)))["rows"][0]
    cells = [f"{value:g}" for value in (best + 1, *new.iloc[best])]
    expect(page.locator("tbody tr").first.locator("td")).to_contain_text(cells)
    visit.drop(
        "Drop the new measurements", "more.csv", csv(new.assign(**{"yield": 50 + new.hours}))
    )
    visit.sees("5 rows and 4 inputs")
    visit.looks_right("measure")
    visit.click("Fit the next version")
    expect(page.locator("h1")).to_have_text("demo-lab:2")
    visit.click("Versions", "link")
    for version in "1", "2":
        visit.choose("Version", version)
        visit.click("Move")
        visit.sees(f"demo-lab@production is now version {version}")
    expect(page.locator(".tree ul")).to_have_text("demo-partner:1")
    visit.looks_right("versions")
    visit.click("Roll back to 1")
    visit.sees("is now version 1")
    assert ok(demo.get("/models/demo-lab@production"))["version"] == 1
    visit.click("Jobs", "link")
    visit.sees("demo-lab:2")
    visit.looks_right("jobs")


def test_a_model_without_names_that_holds_its_rows(visit, demo):
    page, rows = visit.open(), measurements()
    visit.refusals.add(422)
    visit.drop(MODEL, "svr.pkl", saved(SVR().fit(rows[FEATURES].to_numpy(), rows.y)))
    expect(page.locator(".step").first.get_by_role("alert")).to_be_visible()
    visit.click("Store it with its training rows")
    visit.drop(TABLE, "plain.csv", csv(measurements(seed=1)))
    visit.click("Take the table's order")
    visit.choose("The column to predict", "y")
    visit.drop(TABLE, "plain.csv", csv(measurements(30, seed=1)))
    visit.sees("30 rows and 3 inputs")
    page.get_by_label("The new model's name").fill("typed")
    page.keyboard.press("Enter")
    visit.sees("typed:1")
    visit.click("Measure next", "link")
    more = measurements(5, seed=2).rename(columns={"y": "Result"})
    visit.drop("Drop the new measurements", "more.csv", csv(more.assign(Result=[1, 2, 3, 4, -999])))
    visit.choose("y", "Result")
    visit.click("Go on")
    page.get_by_label("Values that mean missing").fill("-999")
    visit.click("Go on")
    visit.sees("4 rows and 3 inputs")
    # The same file again must not become what the name `svr` means.
    visit.click("Transfer", "link")
    visit.drop(MODEL, "svr.pkl", saved(Ridge().fit(rows[FEATURES], rows.y)))
    visit.sees("svr-2:1")


def test_a_job_is_watched_and_cancelled(visit, demo):
    demo.register_callable("slow", "held")
    job = ok(demo.submit("watched", "slow", measurements()), 202)
    visit.open(f"jobs/{job['id']}")
    visit.sees("Fitting…")
    visit.looks_right("progress")
    visit.click("Cancel")
    visit.sees("cancelled")
    assert demo.wait(job)["status"] == "cancelled"


def test_spectra_show_their_domains(visit):
    page, line = visit.open(), spectra(60, 1, instrument=1)
    visit.drop(MODEL, "bench.npz", summary_of(spectra()).pack())
    visit.drop(TABLE, "line.csv", csv(line[:12]))
    visit.refusals.add(422)
    visit.sees("same_population")  # No column is taken for the target unasked.
    visit.choose("The column to predict", "y")
    visit.drop(
        "More spectra, without reference values", "more.csv", csv(line[12:].drop(columns="y"))
    )
    visit.sees("12 rows and 60 inputs")
    visit.looks_right("spectra")
    visit.click("Start")
    visit.sees("The domains, before and after")
    visit.looks_right("domains")
    expect(page.locator(".three .points .point")).to_have_count(3 * 60)


def test_a_listener_answers_by_keyboard(visit, demo):
    page = visit.open("studies")
    visit.sees("demo-listening")
    visit.looks_right("studies")
    page.get_by_role("link", name="demo-listening").press("Enter")
    visit.sees("With the learnt prior")
    visit.looks_right("study")
    who = f"Zoë/{MARKUP}"
    page.get_by_label("Participant").fill(who)
    page.keyboard.press("Enter")
    chosen = []
    for number, letter in enumerate("abab", 1):
        visit.sees(f"Question {number}:")
        chosen.append(page.locator(".option .name").nth("ab".index(letter)).inner_text()[1:])
        page.keyboard.press(letter)
    visit.sees("Best after 4 answers")
    expect(page.locator("h1")).to_have_text(who)
    visit.looks_right("asking")
    stored = ok(demo.get("/preference-studies/demo-listening/answers", params={"participant": who}))
    assert [row["item"] for row in stored["data"] if row["chosen"]] == chosen


def test_studies_are_started_and_fitted(visit, demo):
    page = visit.open("studies")
    page.get_by_label("Name", exact=True).fill("tasting")
    visit.drop("Drop the catalogue", "items.csv", csv(ITEMS))
    visit.sees("treble")
    expect(page.get_by_label("treble")).to_be_checked()
    visit.click("Start the study")
    visit.drop("Drop a table of answers", "answers.csv", csv(crowd(5, 4)))
    visit.sees("20 answers from 5 participants")
    visit.click("Learn the prior from them")
    visit.sees("How well new people are predicted")

    visit.click("Preferences", "link")
    page.get_by_label("Name", exact=True).fill("dial")
    visit.choose("Compare", "ranges")
    for label, value in {"Feature": "gain", "Lowest": "0", "Highest": "30"}.items():
        page.get_by_label(label, exact=True).fill(value)
    visit.looks_right("new-study")
    visit.click("Start the study")
    visit.sees("settings in ranges, by gain")
    visit.refusals.add(403)
    visit.open(
        "studies/dial/ask/ann",
        ok(demo.post("/keys", json={"name": "k", "study": "dial"}), 201)["key"],
    )
    page.locator(".option").last.click()
    visit.sees("Best after 1 answer")
    visit.looks_right("kiosk")


def test_a_wrong_key_leads_to_signing_in(visit):
    visit.refusals.add(401)
    page = visit.open("models", "wrong")
    visit.sees("does not take that key")
    visit.looks_right("sign-in")
    page.keyboard.type(KEY)
    page.keyboard.press("Enter")
    visit.sees("demo-partner")
    visit.click("Sign out")
    expect(page.locator("h1")).to_have_text("Sign in")


def test_the_page_may_run_only_its_own_files(demo):
    for path in "/", "/static/main.js", "/static/icon.svg":
        policy = demo.get(path).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'; script-src 'self';")
        assert "unsafe" not in policy


def test_the_api_docs_authorize_and_upload(visit, demo):
    page = visit.page
    page.goto(f"{visit.url}/docs")
    visit.click("Authorize")
    page.locator(".modal-ux input").fill(KEY)
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux .btn-done").click()
    route = page.locator(".opblock", has_text=re.compile("Register Source"))
    route.locator(".opblock-summary-control").click()
    route.locator(".body-param-content-type select").select_option("multipart/form-data")
    route.locator("tr[data-property-name=name] input").fill("from-docs")
    route.locator("tr[data-property-name=file] input[type=file]").set_input_files(
        demo.folder / "partner.joblib"
    )
    # The page takes in what was typed only after a pause.
    page.wait_for_timeout(600)
    visit.click("Execute")
    expect(route.locator(".live-responses-table tbody .response-col_status")).to_have_text("201")
    assert ok(demo.get("/models/from-docs"))["feature_count"] == 4
