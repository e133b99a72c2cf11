"""The work that `everything` times. A floor does the like with no service, on one thread."""

import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import joblib
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from benchmarks import baseline
from benchmarks.calibration import ridge
from benchmarks.cases import Case, generated
from benchmarks.preferences import Listeners, pooled_logit
from benchmarks.serving import inferring
from tests.service import Service, ok, saved, table, taurho
from tests.spectra import spectra
from tests.web.visit import Visit

SIZES, COLUMNS = 3, 20
"""Small, usual, and ten times that."""


class Way(NamedTuple):
    label: str
    work: Callable[[], object]
    floor: Callable[[], object]


@dataclass
class Bench:
    service: Service
    visit: Visit
    size: int

    def post(self, path: str, **body: Any) -> Callable[[], None]:
        def send() -> None:
            reply = self.service.post(path, params={"wait": 900}, timeout=900, **body)
            assert reply.is_success, reply.text
            assert reply.status_code != 202 or reply.json()["status"] == "succeeded", reply.text

        return send

    def as_json(self, path: str, rows: pd.DataFrame, **fields: Any) -> Callable[[], None]:
        return self.post(path, content=json.dumps(fields | {"data": table(rows)}))

    def as_file(self, path: str, file: str, **fields: Any) -> Callable[[], None]:
        return self.post(path, data=fields, files={"file": self.read(file)})

    def command(self, *arguments: object) -> Callable[[], None]:
        return lambda: taurho(self.service.folder, *arguments).check_returncode()

    def write(self, rows: pd.DataFrame, *names: str) -> None:
        writers = {"csv": rows.to_csv, "xlsx": rows.to_excel, "parquet": rows.to_parquet}
        for name in names:
            writers[name.partition(".")[2]](self.service.folder / name, index=False)

    def read(self, name: str) -> bytes:
        return (self.service.folder / name).read_bytes()

    def fresh(self, route: str = "") -> Visit:
        self.visit.page.goto("about:blank")
        self.visit.open(route)
        return self.visit

    def forest(self, rows: int) -> tuple[Case, Any]:
        """Stores the source `forest`, and gives labelled rows for it."""
        case = list(generated(rows, COLUMNS))[1]
        self.service.register("forest", source := case.fit_source(), features=case.features)
        return case, source

    def lab(self, rows: int) -> tuple[pd.DataFrame, Callable[[pd.DataFrame], Any]]:
        """Stores the model `lab`, and gives new rows and its source's `predict`."""
        case, source = self.forest(50)
        self.service.fit("lab", "forest", case.train)
        new = next(generated(rows, COLUMNS)).train.round(6)
        return new, lambda some: source.predict(some[case.features].to_numpy())


def register(bench: Bench) -> Iterator[Way]:
    rows = next(generated((100, 2000, 20_000)[bench.size], COLUMNS)).train
    model = RandomForestRegressor(50, max_features=0.3, n_jobs=-1).fit(rows.iloc[:, :-1], rows.y)
    (bench.service.folder / "m.joblib").write_bytes(content := saved(model))

    def floor() -> None:
        joblib.load(io.BytesIO(content))

    def page() -> None:
        bench.fresh().drop("Drop a model, or choose one", "m.joblib")
        bench.visit.sees(f"{COLUMNS} columns")

    size = f"{len(content) / 1e6:.1f} MB"
    yield Way(f"{size}, file", bench.as_file("/source-models", "m.joblib", name="m"), floor)
    yield Way(f"{size}, command", bench.command("register", "m.joblib"), floor)
    yield Way(f"{size}, page", page, floor)
    yield Way(
        f"{size}, export", lambda: bench.service.get("/models/m/export").raise_for_status(), floor
    )


def transfer(bench: Bench) -> Iterator[Way]:
    case, source = bench.forest(count := (20, 300, 3000)[bench.size])
    bench.write(case.train, "lab.csv", "lab.xlsx")
    floor, fields = (
        partial(baseline.errors, case, source),
        {"name": "lab", "sources": "forest", "target": "y"},
    )

    def page() -> None:
        bench.fresh().choose("Or a stored model", "forest:1")
        bench.visit.drop("Drop a table, or choose one", "lab.csv")
        bench.visit.choose("The column to predict", "y")
        bench.visit.click("Start")
        bench.visit.page.locator(".heatmaplayer image").first.wait_for()

    yield Way(f"{count:,} rows, JSON", bench.as_json("/transfer-jobs", case.train, **fields), floor)
    for name in "lab.csv", "lab.xlsx":
        yield Way(
            f"{count:,} rows, {name[4:]}", bench.as_file("/transfer-jobs", name, **fields), floor
        )
    yield Way(f"{count:,} rows, refit", bench.as_json("/models/lab/refit", case.test[:5]), floor)
    yield Way(
        f"{count:,} rows, command",
        bench.command("transfer", "forest", "lab.csv", "--target", "y"),
        floor,
    )
    yield Way(f"{count:,} rows, page", page, floor)


def predict(bench: Bench) -> Iterator[Way]:
    rows, plain = bench.lab(count := (1, 10_000, 100_000)[bench.size])
    bench.write(rows := rows.drop(columns="y"), "new.csv", "new.parquet")
    sent, size = json.dumps(table(rows)), f"{count:,} rows"

    def from_json() -> None:
        parsed = json.loads(sent)
        json.dumps(plain(pd.DataFrame(parsed["rows"], columns=parsed["columns"])).tolist())

    def from_csv() -> None:
        json.dumps(plain(pd.read_csv(io.BytesIO(bench.read("new.csv")))).tolist())

    yield Way(f"{size}, JSON", bench.as_json("/predict", rows, model="lab"), from_json)
    yield Way(
        f"{size}, JSON with intervals",
        bench.as_json("/predict", rows, model="lab", interval=0.9),
        from_json,
    )
    for label, is_binary in ("v2", False), ("v2 in binary", True):
        call = inferring("", "lab", count, binary=is_binary)
        headers = {name: str(value) for name, value in call.headers}
        yield Way(
            f"{size}, {label}", bench.post(call.url, content=call.body, headers=headers), from_json
        )
    for name in "new.csv", "new.parquet":
        yield Way(f"{size}, {name[4:]}", bench.as_file("/predict", name, model="lab"), from_csv)


def score_file(bench: Bench) -> Iterator[Way]:
    rows, plain = bench.lab(count := (10, 10_000, 100_000)[bench.size])
    bench.write(rows, "new.csv", "new.xlsx")
    folder, size = bench.service.folder, f"{count:,} rows"

    def as_csv() -> None:
        (read := pd.read_csv(folder / "new.csv")).assign(prediction=plain(read)).to_csv()

    def as_xlsx() -> None:
        read = pd.read_excel(folder / "new.xlsx", engine="calamine")
        read.assign(prediction=plain(read)).to_excel(io.BytesIO(), engine="xlsxwriter")

    def page() -> None:
        bench.fresh("models/lab/predict").drop("Drop a table of new rows", "new.csv")
        bench.visit.saved("Download CSV")

    yield Way(f"{size}, csv", bench.as_file("/predict/table", "new.csv", model="lab"), as_csv)
    yield Way(
        f"{size}, command",
        bench.command("predict", "lab", "new.csv", "-o", "out.csv", "--force"),
        as_csv,
    )
    yield Way(f"{size}, page", page, as_csv)
    yield Way(
        f"{size}, xlsx",
        bench.as_file("/predict/table", "new.xlsx", model="lab", format="xlsx"),
        as_xlsx,
    )


def suggest(bench: Bench) -> Iterator[Way]:
    rows, plain = bench.lab(count := (50, 2000, 20_000)[bench.size])
    bench.write(rows, "new.csv")
    size = f"{count:,} rows"

    def floor() -> None:
        plain(pd.read_csv(bench.service.folder / "new.csv"))

    def page() -> None:
        bench.fresh("models/lab/measure").drop("Drop a table of candidates", "new.csv")
        bench.visit.sees("The best comes first")

    yield Way(f"{size}, JSON", bench.as_json("/models/lab/suggestions", rows, count=10), floor)
    yield Way(f"{size}, csv", bench.as_file("/models/lab/suggestions", "new.csv", count=10), floor)
    yield Way(f"{size}, command", bench.command("suggest", "lab", "new.csv", "--count", 10), floor)
    yield Way(f"{size}, page", page, floor)
    yield Way(f"{size}, a score of them", bench.as_file("/models/lab/scores", "new.csv"), floor)


def calibrate(bench: Bench) -> Iterator[Way]:
    count, points = ((60, 100), (500, 700), (5000, 700))[bench.size]
    line = spectra(count, 1, instrument=1, points=points).round(4)
    bench.write(spectra(count, points=points).round(4), "bench.csv")
    bench.write(line := line.assign(y=line.y[:10]), "line.csv")
    size, fields = f"{count:,} by {points}", {"name": "line", "sources": "bench", "target": "y"}

    def floor() -> None:
        ridge(pd.read_csv(bench.service.folder / "bench.csv"))

    def page() -> None:
        bench.fresh().choose("Or a stored model", "bench:1")
        bench.visit.drop("Drop a table, or choose one", "line.csv")
        bench.visit.choose("The column to predict", "y")
        bench.visit.click("Start")
        bench.visit.page.locator(".three .point").first.wait_for()

    yield Way(
        f"{size}, summarize",
        bench.command("summarize", "bench.csv", "--target", "y", "--output", "bench.npz"),
        floor,
    )
    ok(bench.service.upload("bench", bench.read("bench.npz")), 201)
    yield Way(f"{size}, JSON", bench.as_json("/transfer-jobs", line, **fields), floor)
    yield Way(f"{size}, csv", bench.as_file("/transfer-jobs", "line.csv", **fields), floor)
    yield Way(
        f"{size}, command", bench.command("transfer", "bench", "line.csv", "--target", "y"), floor
    )
    yield Way(f"{size}, page", page, floor)


def prefer(bench: Bench) -> Iterator[Way]:
    crowd = Listeners(0, count := (30, 1000, 10_000)[bench.size], count)
    study, rows = (
        crowd.start(bench.service, "aid"),
        crowd.at_random(range(count), range(15 if count < 5000 else 10)),
    )
    bench.write(rows, "answers.csv")
    size, names = f"{count:,} people and items", (f"copy{n}" for n in range(1000))
    study.answer(rows[:2]).service.post_file(f"{study.path}/answers", bench.read("answers.csv"))

    def floor() -> None:
        pooled_logit(pd.read_csv(bench.service.folder / "answers.csv"), crowd.items)

    def store() -> None:
        bench.as_file(f"{crowd.start(bench.service, next(names)).path}/answers", "answers.csv")()

    def page() -> None:
        asked = bench.visit.page.locator("h2").first.inner_text()
        bench.visit.page.keyboard.press("a")
        bench.visit.page.get_by_text(asked).wait_for(state="detached")

    yield Way(f"{size}, answers", store, floor)
    yield Way(f"{size}, fit", bench.post(f"{study.path}/fit"), floor)
    yield Way(f"{size}, next", partial(study.next, 0), floor)
    yield Way(f"{size}, ranking", partial(study.ranking, 0), floor)
    if bench.visit:
        bench.fresh("studies/aid/ask/new").sees("Question 1")
    yield Way(f"{size}, page", page, floor)


FEATURES = {
    f.__name__: f for f in (register, transfer, predict, score_file, suggest, calibrate, prefer)
}
