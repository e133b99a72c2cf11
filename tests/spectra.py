"""Made-up spectra from several instruments, and their summaries."""

import io

import numpy as np
import pandas as pd

from app.methods.comparison import rmse
from app.methods.spaces import Preparation
from app.settings import Settings
from app.sources.summarising import Order, summarise
from tests.service import ok, table


def spectra(rows=80, seed=0, instrument=0, points=60, stronger=0.0):
    """Five absorbers, of which `y` is the first. An instrument adds a bump, a gain and drift."""
    rng, theirs = np.random.default_rng([seed, 1]), np.random.default_rng([instrument, 2])
    grid = np.linspace(0, 1, points)
    bands = np.exp(-(((grid - np.linspace(0.2, 0.8, 5)[:, None]) / 0.15) ** 2))
    amounts = rng.normal(10, 1, (rows, 5))
    amounts[:, 0] += stronger
    x = amounts @ bands + rng.normal(0, 0.05, (rows, points))
    if instrument:
        bump = np.exp(-(((grid - theirs.uniform(0.15, 0.25)) / 0.1) ** 2))
        x = x * theirs.uniform(0.98, 1.02) + bump * rng.normal(
            theirs.uniform(2, 4), 0.05, (rows, 1)
        )
    frame = pd.DataFrame(x, columns=[str(1100 + 2 * at) for at in range(points)])
    return frame.assign(y=amounts[:, 0] + rng.normal(0, 0.1, rows))


def summary_of(frame, *, snv=False, window=None, derivative=0, **order):
    preparation = Preparation(snv=snv, window=window, derivative=derivative)
    content = frame if isinstance(frame, bytes) else frame.to_csv(index=False).encode()
    order = Order(**{"target": "y", "preparation": preparation} | order)
    return summarise(io.BytesIO(content), order, Settings()).file


def register(service, name, frame, **order):
    file = summary_of(frame, **order)
    ok(service.upload(name, file.pack()), 201)
    return file


def submit(service, name, sources, labelled=None, unlabelled=None, **fields):
    request = {"name": name, "sources": sources}
    if labelled is not None:
        request |= {"data": table(labelled), "target": "y"}
    if unlabelled is not None:
        request["unlabelled"] = table(unlabelled.drop(columns="y"))
    return service.post("/transfer-jobs", params={"wait": 90}, json=request | fields)


def adapt(*arguments, **fields):
    job = ok(submit(*arguments, **fields), 202)
    assert job["status"] == "succeeded", job
    return job["report"]


def error(service, model, rows):
    return rmse(service.predict(model, rows) - rows.y)
