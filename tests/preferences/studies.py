"""A made-up catalogue, people who choose from it, and a study on the running service."""

import numpy as np
import pandas as pd

from tests.service import ok, table

FEATURES = ["gain", "treble"]
ITEMS = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)).round(2), columns=FEATURES)
ITEMS.insert(0, "item", [f"s{at}" for at in range(30)])
USUAL = np.array([2.0, -1.0])


def answer(participant, question, chosen, *rejected):
    rows = [(participant, question, item, int(item == chosen)) for item in (chosen, *rejected)]
    return pd.DataFrame(rows, columns=["participant", "question", "item", "chosen"])


def crowd(people, questions, seed=0, size=2):
    rng, rows = np.random.default_rng(seed), []
    for person in range(people):
        utilities = ITEMS[FEATURES].to_numpy() @ (USUAL + rng.normal(size=2))
        for question in range(questions):
            shown = rng.choice(len(ITEMS), size, replace=False)
            chosen = shown[np.argmax(utilities[shown] + rng.gumbel(size=size))]
            rows += [(f"p{person}", question, f"s{at}", int(at == chosen)) for at in shown]
    return pd.DataFrame(rows, columns=["participant", "question", "item", "chosen"])


def by_features(rows):
    return rows.merge(ITEMS, on="item", how="left").drop(columns="item")


def start(service, name, **fields):
    request = {"name": name, "features": FEATURES, "items": table(ITEMS)} | fields
    ok(service.post("/preference-studies", json=request), 201)
    return Study(service, name)


class Study:
    def __init__(self, service, name):
        self.service, self.path = service, f"/preference-studies/{name}"

    def get(self, end="", **query):
        return ok(self.service.get(self.path + end, params=query))

    def send(self, rows):
        return self.service.post(f"{self.path}/answers", json={"data": table(rows)})

    def answer(self, rows):
        ok(self.send(rows))
        return self

    def fit(self):
        job = ok(self.service.post(f"{self.path}/fit", params={"wait": 60}), 202)
        assert job["status"] == "succeeded", job
        return job["report"]

    def next(self, participant, **query):
        return self.get(f"/participants/{participant}/next", **query)

    def ranking(self, participant, **query):
        return self.get(f"/participants/{participant}/ranking", **query)["items"]

    def predict(self, participant, rows):
        path = f"{self.path}/participants/{participant}/predict"
        return np.array(ok(self.service.post(path, json={"data": table(rows)}))["probabilities"])
