import pytest

from tests.service import KEY, measurements, ok, problem, serve, table, taurho

ROWS = measurements()
TENSOR = {"inputs": [{"name": "x", "shape": [1, 3], "datatype": "FP64", "data": [0, 1, 0]}]}


@pytest.fixture(scope="module")
def lent(service):
    """A transferred model, and a client whose key is for that alone."""
    service.fit("lent", "partner", ROWS)
    ok(service.put("/models/lent/aliases/live", json={"version": 1}))
    with service.with_key(models=["lent"]) as borrower:
        yield borrower


def test_a_key_is_shown_once_and_stored_only_as_a_digest(service, name):
    made = ok(service.post("/keys", json={"name": name}), 201)
    assert (made["access"], made["models"]) == ("predict", None)
    key = made.pop("key")
    listed = service.get("/keys", params={"limit": 1000})
    assert made in ok(listed)["keys"]
    assert ok(listed)["keys"][0]["id"] == "first"
    ok(service.ask_with(key, "partner", ROWS))
    for secret in key, KEY:
        assert secret not in listed.text + service.log()
        assert secret.encode() not in service.database_bytes()


@pytest.mark.parametrize(
    "fields",
    [{"models": []}, {"models": ["a:1"]}, {"models": ["a"], "access": "full"}, {"name": "a\0"}],
)
def test_a_key_that_would_not_be_limited_as_meant_is_refused(service, fields):
    problem(service.post("/keys", json={"name": "k"} | fields), 422, "invalid_request")


def test_an_empty_field_does_not_make_a_key_for_every_model(service):
    form = {"name": (None, "k"), "models": (None, "")}
    assert "`models" in problem(service.post("/keys", files=form), 422, "invalid_request")


def test_a_full_key_can_do_what_the_first_can(service, name):
    with service.with_key(access="full") as other:
        other.fit(name, "partner", ROWS)
        ok(other.ask(name, ROWS, explain=True))
        ok(other.post("/keys", json={"name": name}), 201)


def ways_to_ask(client, model):
    file = {"file": ROWS.to_csv(index=False)}
    return [
        client.ask(model, ROWS),
        client.post("/predict", data={"model": model}, files=file),
        client.post("/predict/table", data={"model": model}, files=file),
        client.post(f"/v2/models/{model}/infer", json=TENSOR),
        client.post(f"/v1/models/{model}:predict", json={"instances": [[0, 1, 0]]}),
        client.get(f"/v2/models/{model}"),
        client.get(f"/v2/models/{model}/ready"),
    ]


def test_a_limited_key_reaches_its_models_in_every_way_and_no_other(service, lent):
    for model in "lent", "lent:1", "lent@live":
        assert {reply.status_code for reply in ways_to_ask(lent, model)} == {200}
    assert ok(lent.ask("lent", ROWS, interval=0.9)) == ok(service.ask("lent", ROWS, interval=0.9))
    for model in "partner", "partner:1", "absent", "Lent", "lent2":
        assert {reply.status_code for reply in ways_to_ask(lent, model)} == {403}


def test_a_prediction_key_never_sees_the_parts_of_a_blend(lent):
    problem(lent.ask("lent", ROWS, explain=True), 403, "forbidden")
    problem(lent.post_file("/predict", ROWS.to_csv(), model="lent", explain="1"), 403, "forbidden")
    for output in "learner", "source":
        reply = lent.post("/v2/models/lent/infer", json=TENSOR | {"outputs": [{"name": output}]})
        assert reply.status_code == 403


def test_a_prediction_key_learns_no_sources_name(service, name):
    service.register_callable(f"{name}-secret", "wave_or_fails")
    service.fit(name, f"{name}-secret", ROWS)
    with service.with_key(models=[name]) as borrower:
        for c, status in (1e3, 200), (1e6, 502):
            theirs, ours = (one.ask(name, ROWS[:1].assign(c=c)) for one in (borrower, service))
            assert theirs.status_code == ours.status_code == status
            assert "-secret" in ours.text or "wave_or" in ours.text
            assert "-secret" not in theirs.text
            assert "wave_or" not in theirs.text


def test_the_command_line_and_the_first_key(tmp_path):
    assert "Start `taurho serve` first" in taurho(tmp_path, "keys", "list", database_url="").stderr
    with serve(tmp_path, "--no-worker") as service:
        service.register_callable("wave", "wave")
        made = taurho(tmp_path, "keys", "create", "plant", "--model", "wave")
        ok(service.ask_with(made.stdout.strip(), "wave", ROWS))
        assert taurho(tmp_path, "keys", "revoke", "first", api_key="").returncode == 0
        assert "revoked" in problem(service.post("/predict", json=table(ROWS)), 401, "unauthorised")
        first, plant = taurho(tmp_path, "keys", "list").stdout.splitlines()[2:]
        assert first.split()[:2] == ["first", "revoked"]
        assert plant.split()[1:] == ["active", "predict", "plant", "wave"]
        assert "No key has the id" in taurho(tmp_path, "keys", "revoke", "absent").stderr
    with serve(tmp_path, "--no-worker", api_key="another") as service:
        ok(service.ask_with("another", "wave", ROWS))
        problem(service.ask("wave", ROWS), 401, "unauthorised")


def test_a_replaced_first_key_never_comes_back(tmp_path):
    with serve(tmp_path, "--no-worker", api_key=""):
        old = taurho(tmp_path, "key", api_key="").stdout.strip()
    with serve(tmp_path, "--no-worker"):
        assert taurho(tmp_path, "key", api_key="").returncode == 1
    with serve(tmp_path, "--no-worker", api_key="") as service:
        problem(service.ask_with(old, "any", ROWS), 401, "unauthorised")
