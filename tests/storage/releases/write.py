"""Writes the fixture of a release: `python -m tests.storage.releases.write 0.1.0`.

It holds a SQLite store, a backup of it, a PostgreSQL store, and what the service answered. Once a
release is out, its fixture never changes.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from sklearn.ensemble import RandomForestRegressor

from tests.preferences.studies import crowd, start
from tests.servers import PostgreSQL, program
from tests.service import FEATURES, measurements, ok, running, serve, table, taurho
from tests.sources.graphs import graph
from tests.spectra import adapt, register, spectra

ROWS = measurements(30).assign(kind=["x", "y", None] * 10, sample=[n // 2 for n in range(30)])
NEW = measurements(3, seed=1).assign(kind=["x", "z", None])
LINE = spectra(30, 1, instrument=1, points=20).assign(lamp=["old", "new"] * 15)
OF_STUDY = [
    f"/preference-studies/aid{end}"
    for end in ("", "/answers", "/prior", "/participants/p0/ranking?limit=3")
]


def fill(service):
    partner = measurements(80, seed=99)
    forest = RandomForestRegressor(3, max_depth=4, random_state=0)
    service.register("forest", forest.fit(partner[FEATURES], partner.y))
    sums = graph(
        "(float[N, 3] x) => (float[N, 1] y)", "y = MatMul(x, w)", "float[3, 1] w = {1, 2, 3}"
    )
    ok(service.upload("onnx", sums.SerializeToString(), features=FEATURES), 201)
    service.register_callable("wave", "wave")
    with running(service.folder, "worker", database_url=service.database_url) as worker:
        service.fit("lab", "forest", ROWS, features=[*FEATURES, "kind"], learners=["ridge"])
        service.fit("lab", "wave", ROWS, method="paper", learners=["mlp"], tau=[0], rho=[0.5])
        service.fit("chain", "onnx", measurements(20, seed=2), sources=["onnx", "lab:2"])
        register(service, "bench", spectra(40, points=20), snv=True, window=5, rbf=True)
        adapt(service, "line", ["bench"], None, LINE, same_population=True, adaptation="tca_rbf")
        adapt(service, "line", ["bench"], LINE[:8], LINE[8:], domain="lamp")
        start(service, "aid", utility="rbf").answer(crowd(6, 5)).fit()
        worker.terminate()
        worker.wait()
    ok(service.put("/models/lab/aliases/live", json={"version": 1}))
    ok(service.post_file("/models/lab/scores", ROWS.to_csv()), 201)
    requests = [{"model": model} for model in ("forest", "onnx", "wave")]
    requests += [
        {"model": m, "interval": 0.8, "explain": True} for m in ("lab", "lab@live", "chain")
    ]
    requests = [request | {"data": table(NEW)} for request in requests]
    requests += [{"model": m, "data": table(LINE[:2])} for m in ("bench", "line:1", "line:2")]
    return {
        "components": ok(service.post("/models/line/components", json={"data": table(LINE[:2])})),
        "spectra": table(LINE[:2]),
        "answers": [(one, ok(service.post("/predict", json=one))) for one in requests],
        "reads": {
            path: ok(service.get(path))
            for path in ("/models/lab:1", "/models/lab/scores", "/models/lab/aliases", *OF_STUDY)
        },
        "key": ok(service.post("/keys", json={"name": "lent", "models": ["lab"]}), 201)["key"],
        "waiting": ok(service.submit("later", "forest", ROWS), 202),
    }


def write(folder, kind, url):
    with tempfile.TemporaryDirectory() as name:
        with serve(Path(name), "--no-worker", database_url=url) as service:
            service.database_url = url
            expected = fill(service)
        shutil.copytree(Path(name, "store/blobs"), folder / kind / "blobs")
        (folder / f"{kind}.json").write_text(json.dumps(expected))
        if url:
            dump = [program("pg_dump"), "--format=custom", "--no-owner", url]
            (folder / "postgresql.dump").write_bytes(subprocess.check_output(dump))
        else:
            taurho(Path(name), "backup", folder / "backup.zip").check_returncode()
            with closing(sqlite3.connect(Path(name, "store/taurho.db"))) as connection:
                connection.execute("VACUUM INTO ?", [str(folder / kind / "taurho.db")])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(PostgreSQL()) as server:
        write(Path(folder), "sqlite", "")
        write(Path(folder), "postgresql", server.new_database())
        shutil.make_archive(str(Path(__file__).with_name(sys.argv[1])), "zip", folder)
