import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls
from scipy.signal import savgol_filter
from scipy.spatial.distance import cdist

from app.errors import Invalid
from app.methods.adaptation import calibration
from app.models.summary_file import SummaryFile
from app.settings import Settings
from app.sources.summarising import Order, summarise
from app.tables import csv_file
from tests.service import measurements, ok, problem, taurho
from tests.spectra import error, register, spectra, summary_of

ROWS = spectra(40, points=150)
X, Y = ROWS.drop(columns="y").to_numpy(), ROWS.y.to_numpy()


def refusal(frame, **order):
    with pytest.raises(Invalid) as caught:
        summary_of(frame, **order)
    return caught.value.code, caught.value.detail


def same(one, other):
    assert one.columns == other.columns
    assert calibration(one.summary).apply(X) == pytest.approx(calibration(other.summary).apply(X))


def test_the_command_needs_no_service_and_its_file_predicts(tmp_path, service, name):
    ROWS.assign(sample_id=range(40), oil=1.5 * Y).to_excel(tmp_path / "bench.xlsx")
    done = taurho(tmp_path, "summarize", "bench.xlsx", "--target", "y", "--output", "bench.npz")
    assert "40 rows along 10 directions" in done.stdout, done.stderr
    assert "150 wavelengths from 1100 to 1398, 2 apart" in done.stdout
    assert "left out: 'sample_id', 'oil'" in done.stdout
    assert not (tmp_path / "store").exists()

    model = ok(service.upload(name, (tmp_path / "bench.npz").read_bytes()), 201)
    assert (model["kind"], model["target"], model["feature_count"]) == ("summary", "y", 150)
    assert error(service, name, spectra(50, 1, points=150)) < 0.2

    again = taurho(tmp_path, "summarize", "bench.xlsx", "--target", "y", "--output", "bench.xlsx")
    assert (again.returncode, again.stderr.count("\n")) == (1, 1)
    assert len(pd.read_excel(tmp_path / "bench.xlsx", engine="openpyxl")) == 40


@pytest.mark.parametrize("rows", [20, 23, 41, 300])
@pytest.mark.parametrize("rbf", [False, True])
def test_it_keeps_a_quarter_as_many_directions_as_rows(rows, rbf):
    arrays = np.load(io.BytesIO(summary_of(spectra(rows, points=300), rbf=rbf).pack()))
    kept = sum(len(arrays[name]) for name in arrays if name.endswith("factor"))
    assert 5 <= kept <= min(rows // 4, 200)


def test_neither_rows_nor_labels_can_be_solved_for():
    """The attacker has the very spectra, among others. Full moments would give all away."""
    others = spectra(40, 1, points=150).drop(columns="y").to_numpy()
    centred, moments = X - X.mean(axis=0), summary_of(ROWS).summary.linear

    def attack(factor, cross):
        directions = np.linalg.qr(factor.T)[0]
        outside = centred - centred @ directions @ directions.T
        labels = np.linalg.lstsq((centred @ directions).T, 40 * cross @ directions)[0]
        return np.linalg.norm(outside, axis=1), labels + Y.mean()

    lost, labels = attack(np.linalg.svd(centred)[2][:39], (Y - Y.mean()) @ centred / 40)
    assert lost.max() < 1e-9
    assert labels == pytest.approx(Y)

    lost, labels = attack(moments.factor, moments.response @ moments.factor)
    assert lost.min() > 0.5 * 0.05 * np.sqrt(150)  # Most of each row's own noise.
    assert np.abs(labels - Y).std() > 0.3 * 0.1  # And much of the labels'.
    guesses = moments.mean + np.r_[moments.factor, -moments.factor] * np.sqrt(40)
    assert cdist(guesses, X).min() > 0.5

    # As the docs warn, the mean alone tells which of some known spectra were in it.
    shares = nnls(np.r_[X, others].T, moments.mean)[0]
    assert (shares > 0.01).tolist() == [True] * 40 + [False] * 40


def test_too_few_samples_and_rows_that_stand_out_are_refused():
    assert refusal(ROWS[:19])[0] == "too_few_rows"
    assert refusal(ROWS.assign(y=[*Y[:19], *[None] * 21]))[0] == "too_few_rows"
    assert "of 10 samples" in refusal(pd.concat([ROWS[:10]] * 4))[1]
    assert "of 10 samples" in refusal(ROWS.assign(sample=np.arange(40) // 4))[1]
    assert summary_of(ROWS.assign(material="corn"), exclude=["material"]).summary.directions == 10
    assert summary_of(ROWS.assign(jar=np.arange(40) // 2), group="jar").summary.directions == 5

    odd = ROWS.copy()
    odd.iloc[16, :-1] *= 30
    code, detail = refusal(odd)
    assert (code, detail[:7]) == ("exposed_row", "Row 17,")
    assert "Row 3, column 'only'" in refusal(measurements().assign(only=np.eye(40)[2]))[1]
    assert refusal(ROWS.assign(y=1.0))[0] == "constant_column"
    odd.iloc[16, :-1] = 2.0
    assert refusal(odd, snv=True)[0] == "flat_spectrum"


@pytest.mark.parametrize("copies", [1, 3])
def test_a_sample_that_alone_breaks_a_rule_among_columns_is_refused(copies):
    rows = measurements(60).assign(north=np.arange(60) % 2, south=1 - np.arange(60) % 2)
    assert summary_of(rows).summary.directions == 4
    rows.loc[7, "north"] = 0
    code, detail = refusal(pd.concat([rows, *[rows[7:8]] * (copies - 1)]))
    assert (code, detail[:6]) == ("exposed_row", "Row 8:")


def test_a_file_as_people_save_it_gives_the_same_summary():
    clean, more = summary_of(ROWS), ROWS.assign(note="ok", batch=np.arange(40) % 3)
    same(summary_of(more.to_csv(sep=";", decimal=",").encode("utf-16")), clean)
    same(summary_of(more.to_parquet()), clean)
    same(
        summary_of(more.sample(frac=1, axis=1, random_state=3).sample(frac=1, random_state=3)),
        clean,
    )
    probe = more.rename(columns=lambda name: f"A1_{name}" if name.isdigit() else name)
    assert len(summary_of(probe).columns) == 150
    spelt = ROWS.rename(columns=lambda name: name if name == "y" else f"X{name}.0")
    same(summary_of(spelt, like=clean), clean)


def test_negative_shifts_keep_their_order_and_are_not_taken_for_positive_ones():
    shifts = [str(shift) for shift in range(-745, 755, 10)]
    found = summary_of(ROWS.set_axis([*shifts, "y"], axis=1), window=5, derivative=1)
    assert found.columns == shifts
    stokes = summary_of(ROWS.set_axis([*map(str, range(100, 250)), "y"], axis=1))
    anti = ROWS.set_axis([*map(str, range(-100, -250, -1)), "y"], axis=1)
    assert refusal(anti, like=stokes)[0] in ("grid_mismatch", "missing_column")


def test_columns_in_different_units_are_standardised():
    rows = measurements(200).assign(y=lambda t: t.a + t.b)
    scaled = rows.assign(a=rows.a * 1e9, b=rows.b * 1e-9)
    found = calibration(summary_of(scaled).summary).apply(scaled.to_numpy()[:, :3])
    assert found[:, 0] == pytest.approx(rows.y, abs=1e-6)


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr(csv_file, "PART_CHARACTERS", 1)
    monkeypatch.setattr("app.sources.census.MOST_COUNTED", 800)

    def peak(rows):
        file = io.BytesIO(spectra(rows, points=30).to_csv(index=False).encode())
        tracemalloc.start()
        assert summarise(file, Order("y"), Settings()).file.summary.linear.count == rows
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(16_000) < 1.2 * peak(4000)


def test_the_preparation_travels_with_it(service, name):
    register(service, name, ROWS, snv=True, window=9, derivative=1)
    new = spectra(9, 1, points=150)

    def prepared(frame):
        x = frame.drop(columns="y")
        x = x.sub(x.mean(axis=1), axis=0).div(x.std(axis=1, ddof=0), axis=0)
        return pd.DataFrame(savgol_filter(x, 9, 2, 1), columns=x.columns).assign(y=frame.y)

    by_hand = calibration(summary_of(prepared(ROWS)).summary).apply(
        prepared(new).to_numpy()[:, :-1]
    )
    assert service.predict(name, new) == pytest.approx(by_hand[:, 0])
    assert service.predict(name, 3 * new + 7) == pytest.approx(by_hand[:, 0])


def test_another_grid_is_named_and_another_spelling_is_read(service, name):
    register(service, name, ROWS)
    x = ROWS.drop(columns="y")
    detail = problem(
        service.ask(name, x.rename(columns=lambda n: f"{int(n) + 1}")), 422, "grid_mismatch"
    )
    assert "150 wavelengths from 1100 to 1398, 2 apart, and the table has 150" in detail
    assert "from 1101 to 1399" in detail
    assert "75 wavelengths" in problem(service.ask(name, x.iloc[:, ::2]), 422, "grid_mismatch")
    for spelling in "{}.0", "X{}", "{} nm", "nm{},00", "{}.0e+00":
        found = service.predict(name, x.rename(columns=spelling.format).iloc[:, ::-1])
        assert found == pytest.approx(service.predict(name, x))
    problem(service.ask(name, x.rename(columns="reflectance{}".format)), 422, "missing_column")


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"linear.count": 20}, "holds_training_data"),
        ({"linear.count": 3}, "corrupt_model"),
        ({"linear.mean": np.full(150, np.nan)}, "corrupt_model"),
        ({"linear.factor": np.zeros((10, 150))}, "corrupt_model"),
        ({"linear.penalty": -1}, "corrupt_model"),
        ({"scale": np.ones(3)}, "corrupt_model"),
        ({"scale": np.array([print] * 150)}, "corrupt_model"),
        ({"frequencies": np.ones((150, 4))}, "corrupt_model"),
        ({"taurho_summary": b'{"format": 2}'}, "corrupt_model"),
    ],
)
def test_an_altered_file_is_refused(change, code):
    altered = io.BytesIO()
    np.savez(altered, **dict(np.load(io.BytesIO(summary_of(ROWS).pack()))) | change)
    with pytest.raises(Invalid) as caught:
        SummaryFile.unpack(altered.getvalue())
    assert caught.value.code == code


def test_only_the_moments_are_stored(service, name):
    stuffed, content = io.BytesIO(), summary_of(ROWS).pack()
    np.savez(stuffed, **np.load(io.BytesIO(content)), rows=X)
    before = service.blobs()
    problem(service.upload(name, content[:-100]), 422, "corrupt_model")
    ok(service.upload(name, stuffed.getvalue()), 201)
    stored = b"".join(map(service.blob, service.blobs() - before))
    assert X.mean(axis=0)[:1].tobytes()[2:] in stored
    assert not any(value.tobytes() in stored for value in X[:, 0])
