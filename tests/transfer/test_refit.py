import pandas as pd
import pytest

from tests.service import FEATURES, findings, measurements, ok, problem, serve, table

ROWS, NEW = measurements(), measurements(50, seed=1)


def refit(service, model, rows, wait=60, headers=None, **fields):
    request = {"data": table(rows)} | fields
    return service.post(f"/models/{model}/refit?wait={wait}", json=request, headers=headers)


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_a_refit_is_the_fit_of_all_rows_with_the_same_options(service, name, method):
    options = {"method": method, "seed": 3, "learners": [{"name": "ridge", "alpha": [1, 2]}]}
    service.fit(name, "partner", ROWS[:25], **options)
    job = ok(refit(service, name, ROWS[20:][["y", "c", "b", "a"]]), 202)
    assert job["model"] == f"{name}:2"
    assert job["report"]["refit"] == {"model": f"{name}:1", "added": 15, "repeated": 5}
    whole = service.fit("whole", "partner", ROWS, **options)["report"]
    assert findings(job["report"]) == findings(whole)
    assert service.predict(name, NEW).tolist() == service.predict("whole", NEW).tolist()

    again = service.post(
        f"/models/{name}/refit?wait=60", files={"file": ROWS.to_csv(float_format="%.6g")}
    )
    assert ok(again, 202)["report"]["rows"]["used"] == 40
    assert ok(refit(service, f"{name}:1", NEW[:1]), 202)["report"]["rows"]["used"] == 26


def test_groups_carry_over(service, name):
    rows = ROWS.assign(batch=[f"b{row // 4}" for row in range(40)])
    service.fit(name, "partner", rows[:22], group="batch")
    assert "'batch'" in problem(refit(service, name, ROWS), 422, "missing_column")
    twin = rows[:1].assign(batch="another")
    report = ok(refit(service, name, pd.concat([rows[20:], twin])), 202)["report"]
    assert (report["rows"]["used"], report["grouping"]["groups"]) == (41, 11)


def test_bare_rows_and_retries(service, name):
    service.fit(name, "partner", ROWS, data=ROWS[FEATURES].to_numpy().tolist(), target=list(ROWS.y))
    problem(refit(service, name, NEW), 422, "invalid_target")
    bare = {"data": [[1, 2, 3]], "target": [4], "headers": {"Idempotency-Key": name}}
    first = ok(refit(service, name, NEW, **bare), 202)
    assert first["report"]["rows"]["used"] == 41
    assert ok(refit(service, name, NEW, **bare), 202) == first
    problem(refit(service, "partner", NEW), 422, "not_transferred")
    problem(refit(service, "absent", NEW), 404, "unknown_model")


def test_refits_that_wait_keep_each_others_rows(tmp_path):
    with serve(tmp_path, max_job_rows=35) as service:
        service.register_callable("held", "held")
        (tmp_path / "go").touch()
        service.fit("lab", "held", ROWS[:10])
        (tmp_path / "go").unlink()
        jobs = [ok(refit(service, "lab", ROWS[at : at + 10], wait=0), 202) for at in (10, 20, 30)]
        service.submit("lab", "held", ROWS[:9].assign(d=1), features=["d"])
        jobs.append(ok(refit(service, "lab", NEW[:1], wait=0), 202))
        problem(service.delete("/models/lab"), 409, "source_in_use")
        (tmp_path / "go").touch()
        ended = [service.wait(job) for job in jobs]
        assert [job["report"]["rows"]["used"] for job in ended[:2]] == [20, 30]
        assert [job["error"]["code"] for job in ended[2:]] == ["too_many_rows", "model_changed"]
