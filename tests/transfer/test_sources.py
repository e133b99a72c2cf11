import numpy as np
import pytest
from sklearn.linear_model import Ridge

from tests.service import FEATURES, measurements, ok, problem, serve

ROWS, NEW = measurements(25), measurements(300, seed=1)


def test_sources_with_their_own_columns_are_ranked_and_combined(service, name):
    service.register_callable("wavy", "wave")
    service.register_callable("junk", "junk")
    service.register("by-extra", Ridge().fit(NEW[["b"]].rename(columns={"b": "Extra"}), -NEW.b))
    service.register("by-extra-too", Ridge().fit(NEW[["c"]].rename(columns={"c": "extra"}), NEW.c))
    rows, new = (frame.assign(extra=frame.b, b=0.0) for frame in (ROWS, NEW))
    sources = ["junk", "by-extra", "wavy", "wavy", "by-extra-too"]
    report = service.fit(name, None, rows, sources=sources, features=["a"])["report"]
    ranked = [source["model"].split(":")[0] for source in report["ranking"]]
    assert (ranked[-1], len(ranked)) == ("junk", 4)
    assert ok(service.get(f"/models/{name}"))["features"] == [*FEATURES, "Extra"]

    reply = ok(service.ask(name, new, explain=True))
    assert np.std(reply["predictions"] - new.y) < 0.2
    parts = [s["slope"] * service.predict(s["model"], new) for s in report["ranking"]]
    usual = ~np.array(reply["outside"])
    expected = sum(parts) + report["source_scale"]["intercept"]
    assert np.array(reply["source"])[usual] == pytest.approx(expected[usual])
    problem(
        service.submit(name, None, rows, sources=sources, method="paper"), 422, "too_many_sources"
    )


def test_all_takes_those_that_suit_and_lists_the_rest(tmp_path):
    with serve(tmp_path) as service:
        problem(service.submit("lab", "all", ROWS), 422, "unknown_source")
        for name in "good", "good", "broken":
            service.register_callable(name, "wave" if name == "good" else "raises")
        for copy in range(6):
            service.register_callable(f"junk{copy}", "junk")
        service.register("other", Ridge().fit(NEW[["a"]].assign(z=1), NEW.y))
        service.register("cheat", Ridge().fit(NEW[["y"]], NEW.y))
        service.register("nameless", Ridge().fit(NEW[FEATURES].to_numpy(), NEW.y))
        service.fit("earlier", "good", ROWS)

        report = service.fit("lab", None, ROWS, sources="all")["report"]
        assert report["ranking"][0]["model"] == "good:2"
        assert len(report["ranking"]) == 7
        reasons = {each["model"]: each["reason"] for each in report["skipped"]}
        causes = {"other:1": "'z'", "cheat:1": "target", "nameless:1": "no names"}
        causes |= {"earlier:1": "transferred", "broken:1": "RuntimeError"}
        assert set(reasons) == set(causes)
        assert all(cause in reasons[model] for model, cause in causes.items())
        assert np.std(service.predict("lab", NEW) - NEW.y) < 0.15 * NEW.y.std()

        fields = {"name": "lab", "sources": "all", "target": "y"}
        reply = service.post("/transfer-jobs?wait=60", data=fields, files={"file": ROWS.to_csv()})
        assert ok(reply, 202)["report"]["ranking"][0]["model"] == "good:2"


def test_a_transferred_model_is_a_source_unless_it_saw_the_rows(service, name):
    first = service.fit(f"{name}-1", "partner", ROWS)["model"]
    other = measurements(12, seed=5).eval("y = 2 * y + 1")
    second = service.fit(f"{name}-2", first, other)["model"]
    assert np.std(service.predict(second, NEW) - 2 * NEW.y) < 0.5 * NEW.y.std()
    view = ok(service.get(f"/models/{second}"))
    assert (view["sources"], view["lineage"]) == ([first], [first, "partner:1"])
    problem(service.delete(f"/models/{first}"), 409, "source_in_use")

    mixed = NEW[:9].copy()
    mixed.iloc[3] = ROWS.iloc[0]
    assert "on rows 4 of" in problem(service.submit(name, first, mixed), 422, "source_saw_rows")
    detail = problem(service.submit(name, second, ROWS[::-1]), 422, "source_saw_rows")
    assert f"through its source {first}" in detail
    problem(
        service.post(f"/models/{second}/refit", json={"data": ROWS.to_dict("records")}),
        422,
        "source_saw_rows",
    )
