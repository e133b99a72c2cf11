"""What is stored, what is refused, and what is deleted."""

import io
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.preferences.identifiers import plain
from tests.preferences.studies import ITEMS, Study, answer, by_features, crowd, start
from tests.service import ok, problem, serve, table

GOOD = answer("ann", 1, "s1", "s2")


@pytest.fixture
def study(service, name):
    return start(service, name)


def stored(study):
    return pd.DataFrame(study.get("/answers", limit=1000)["data"])


def test_an_answer_counts_once_however_it_is_sent_again(study):
    assert ok(study.send(GOOD)) == {"stored": 1, "repeated": 0, "participants": 1}
    before = study.ranking("ann")
    forms = (
        GOOD[::-1],
        GOOD.iloc[[0, 1, 1]],
        by_features(GOOD),
        pd.concat([GOOD] * 3),
        GOOD.assign(question="1.0"),
    )
    for again in *forms, GOOD.assign(participant=" ann ", item=["s1 ", "s2"]), stored(study):
        assert ok(study.send(again)) == {"stored": 0, "repeated": 1, "participants": 1}
    assert study.ranking("ann") == before


@pytest.mark.parametrize("other", [("s2", "s1"), ("s1", "s3"), ("s1", "s2", "s3")])
def test_another_answer_to_a_question_is_a_conflict_and_stores_nothing(study, other):
    study.answer(GOOD)
    rows = pd.concat([answer("ann", 2, "s4", "s5"), answer("ann", 1, *other)])
    assert "'ann' has answered question '1'" in problem(study.send(rows), 409, "answer_differs")
    assert study.get()["answers"] == 1


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"chosen": 0}, "invalid_answer", "Question 'q7' of participant 'bo' has none"),
        ({"chosen": 1}, "invalid_answer", "Question 'q7' of participant 'bo' has 2"),
        ({"chosen": 1, "item": "s1"}, "invalid_answer", "(rows 3, 4)"),
        ({"chosen": [2, 0]}, "invalid_answer", "Row 3, column 'chosen' is '2'"),
        ({"item": ["s1", "s99"]}, "unknown_item", "'q7' of participant 'bo' has the item 's99'"),
        ({"question": ["q7", "q8"], "chosen": 1}, "invalid_question", "Question 'q7'"),
        ({"participant": ["bo", None]}, "missing_value", "Row 4, column 'participant'"),
        ({"participant": ".."}, "invalid_id", "Row 3"),
        ({"participant": "1.23457E+11"}, "invalid_id", "spreadsheet"),
        ({"question": "a\0b"}, "invalid_id", "Row 3"),
    ],
)
def test_a_faulty_question_is_named_and_none_of_its_table_is_stored(study, change, code, words):
    rows = pd.concat([GOOD, answer("bo", "q7", "s1", "s2").assign(**change)])
    assert words in problem(study.send(rows), 422, code)
    assert study.get()["answers"] == 0


def test_features_that_contradict_their_item_are_refused(study):
    rows = GOOD.merge(ITEMS, on="item").assign(gain=9)
    assert "Row 1, column 'gain' is 9" in problem(study.send(rows), 422, "features_mismatch")


@pytest.mark.parametrize(("value", "code"), [(None, "missing_value"), (1e200, "not_finite")])
def test_an_unusable_feature_is_named(study, value, code):
    rows = by_features(GOOD).assign(gain=[1, value])
    assert "Row 2, column 'gain'" in problem(study.send(rows), 422, code)


def as_workbook(rows):
    rows.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: rows.to_csv(),
        lambda rows: "Tasting;;\n\n" + rows.to_csv(sep=";", decimal=",", index=False),
        lambda rows: rows.astype({"question": float, "chosen": bool}).to_csv().encode("utf-16"),
        lambda rows: rows.rename(columns=str.title).sample(frac=1, random_state=0).to_csv(),
        lambda rows: rows.to_parquet(),
        as_workbook,
    ],
)
def test_a_file_holds_the_same_answers_as_json(service, study, save):
    study.answer(rows := by_features(crowd(3, 4, size=3)))
    reply = service.post(f"{study.path}/answers", files={"file": save(rows)})
    assert ok(reply) == {"stored": 0, "repeated": 12, "participants": 3}


def test_answers_by_item_and_by_features_can_be_sent_back_together(study):
    study.answer(GOOD).answer(by_features(answer("ann", 2, "s3", "s4")).assign(gain=[7, 8]))
    assert ok(study.send(stored(study)))["repeated"] == 2


def test_headers_can_be_renamed(service, study):
    rows = table(GOOD.rename(columns={"participant": "user"}))
    request = {"data": rows, "rename": {"user": "participant"}}
    assert ok(service.post(f"{study.path}/answers", json=request))["stored"] == 1


def test_of_rival_answers_sent_at_once_one_is_kept(study):
    rivals = [answer("ann", 1, f"s{at}", "s0") for at in range(1, 9)]
    with ThreadPoolExecutor(8) as pool:
        statuses = [reply.status_code for reply in pool.map(study.send, rivals)]
    assert sorted(statuses) == [200] + [409] * 7
    assert stored(study).item[0] == f"s{statuses.index(200) + 1}"


@pytest.mark.parametrize("who", ["2024/017", "Zoë =1+1", "<b>x</b>?#%", "a/next"])
def test_any_plain_text_is_an_id(study, who):
    study.answer(answer(who, who, "s1", "s2"))
    assert study.next(quote(who, safe=""))["answers"] == 1
    assert study.get("/answers", participant=who)["data"][0]["question"] == who


@given(st.text())
def test_an_id_has_one_spelling(text):
    assert plain(plain(text)) == plain(text) == plain(f" {text}\t")


def test_a_deleted_participant_leaves_no_trace(service, study):
    study.answer(crowd(3, 3)).answer(answer("a-private-name", 1, "s1", "s2")).fit()
    path = f"{study.path}/participants/a-private-name"
    problem(service.delete(path, params={"question": 1}), 422, "invalid_request")
    assert service.delete(path).status_code == 204
    problem(service.delete(path), 404, "unknown_participant")
    assert b"a-private-name" not in service.database_bytes()
    assert "a-private-name" not in service.log()
    assert study.ranking("a-private-name") == study.ranking("a-stranger")
    people = study.get("/participants")["participants"]
    assert [(one["participant"], one["answers"]) for one in people] == [
        (f"p{n}", 3) for n in range(3)
    ]


def test_a_deleted_study_leaves_nothing_to_its_namesake(service, study, name):
    study.answer(answer("another-private-name", 1, "s1", "s2")).answer(crowd(2, 2)).fit()
    assert service.delete(study.path).status_code == 204
    problem(service.get(study.path), 404, "unknown_study")
    assert b"another-private-name" not in service.database_bytes()
    assert {one["utility"] for one in start(service, name).ranking("p0")} == {0}


def test_a_study_key_asks_and_answers(service, study, name):
    with service.with_key(study=name) as kiosk:
        theirs = Study(kiosk, name)
        theirs.answer(answer("ann", 1, *theirs.next("ann")["items"]))
        assert "question '1'" in problem(
            theirs.send(answer("ann", 1, "s1", "s2", "s3")), 409, "answer_differs"
        )
    assert study.get()["answers"] == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"access": "study"},
        {"study": ""},
        {"access": "full", "study": "a"},
        {"study": "a", "models": ["a"]},
    ],
)
def test_a_key_is_never_wider_than_it_was_asked_to_be(service, fields):
    problem(service.post("/keys", json={"name": "kiosk"} | fields), 422, "invalid_request")


def test_acknowledged_answers_outlast_a_kill_and_limits_hold(tmp_path):
    with serve(tmp_path, "--no-worker") as service:
        study = start(service, "aid").answer(crowd(2, 3))
        before, job = study.ranking("p0"), ok(service.post(f"{study.path}/fit"), 202)
    with serve(tmp_path, max_participant_rows=7, max_study_rows=8) as service:
        assert service.wait(job)["report"]["answers"] == 6
        study = Study(service, "aid")
        assert study.ranking("p0") != before
        problem(study.send(answer("p0", 9, "s1", "s2")), 422, "too_many_answers")
        problem(study.send(crowd(2, 3)), 422, "too_many_rows")
