"""Jobs and uploads go on while APIs and workers are killed. `make test-long` is the long form.

The seed fixes the jobs, the victims and the pauses, though not how the processes interleave.
"""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import numpy as np
import psutil
import pytest
from sklearn.linear_model import Ridge

from tests.servers import free_port
from tests.service import FEATURES, Service, eventually, measurements, ok, running, saved

SEED, NAMES, DATASETS = 6, 8, 5
APIS, WORKERS = 2, 3
NEW = measurements(5, seed=77)


class Cluster:
    def __init__(self, folder, stack, **settings):
        self._folder, self._stack, self._settings = folder, stack, settings
        ports = [free_port() for _ in range(APIS)]
        self.clients = [stack.enter_context(Service(port, folder, None)) for port in ports]
        self._commands = [("serve", "--no-worker", "--port", str(port)) for port in ports]
        self._commands += [("worker", "--heartbeat", f"beat{at}") for at in range(WORKERS)]
        self._processes = list(map(self._start, self._commands))
        eventually(lambda: len(self.ready()) == APIS + WORKERS, 120)

    def _start(self, command):
        return self._stack.enter_context(running(self._folder, *command, **self._settings))

    def ready(self):
        apis = [at for at, client in enumerate(self.clients) if self._answers(client)]
        return apis + [APIS + n for n in range(WORKERS) if (self._folder / f"beat{n}").exists()]

    def _answers(self, client):
        with suppress(httpx.TransportError):
            return client.get("/health/live").is_success

    def kill(self, at):
        """Gives the children that it had."""
        children = psutil.Process(self._processes[at].pid).children(recursive=True)
        self._processes[at].kill()
        self._processes[at].wait()
        (self._folder / f"beat{at - APIS}").unlink(missing_ok=True)
        self._processes[at] = self._start(self._commands[at])
        return children

    def insist(self, call):
        """As a client would: on any API, until there is an answer."""

        def attempt():
            with suppress(httpx.TransportError):
                return call(random.choice(self.clients))

        return eventually(attempt, 120)


@pytest.mark.slow
def test_nothing_is_lost_or_doubled(tmp_path, pytestconfig):
    jobs, kills = (200, 30) if pytestconfig.getoption("--full") else (20, 4)
    rng, datasets = random.Random(SEED), [measurements(seed=seed) for seed in range(DATASETS)]
    plan = [(f"lab{rng.randrange(NAMES)}", rng.randrange(DATASETS)) for _ in range(jobs)]
    ridge = Ridge().fit(NEW[FEATURES], NEW.y)
    with ExitStack() as stack:
        cluster = Cluster(tmp_path, stack, sweep_seconds=5)
        api, pool = cluster.clients[0], stack.enter_context(ThreadPoolExecutor(12))
        api.register_callable("slow", "slow")
        expected = [api.predict(api.fit("calm", "slow", rows)["model"], NEW) for rows in datasets]

        def submit(at):
            name, rows, key = plan[at][0], datasets[plan[at][1]], {"Idempotency-Key": str(at)}
            send = lambda api: api.submit(name, "slow", rows, headers=key, wait=0.2)  # noqa: E731
            return ok(cluster.insist(send), 202)

        def upload():
            return ok(cluster.insist(lambda api: api.upload("ridge", saved(ridge))), 201)["version"]

        accepted, uploads, orphans = [], [], []
        for turn, batch in enumerate(np.array_split(range(jobs), kills)):
            victim = rng.randrange(APIS) if turn % 2 else APIS + rng.randrange(WORKERS)
            eventually(lambda victim=victim: victim in cluster.ready(), 120)
            accepted += [pool.submit(submit, at) for at in batch]
            uploads.append(pool.submit(upload))
            time.sleep(rng.uniform(0.02, 0.25 if turn % 2 else 0.8))
            orphans += cluster.kill(victim)
        accepted, versions = [one.result() for one in accepted], [one.result() for one in uploads]
        eventually(lambda: len(cluster.ready()) == APIS + WORKERS, 120)

        ended = [api.wait(job) for job in accepted]
        assert Counter(job["status"] for job in ended) == {"succeeded": jobs}
        assert len(ok(api.get("/transfer-jobs?limit=1000"))["jobs"]) == jobs + DATASETS
        models = ok(api.get("/models?limit=1000"))["models"]
        made = sorted(f"{m['name']}:{m['version']}" for m in models if m["name"].startswith("lab"))
        counts = Counter(name for name, _ in plan)
        assert made == sorted(job["model"] for job in ended)
        assert set(made) == {f"{name}:{n + 1}" for name in counts for n in range(counts[name])}
        for job, (_, dataset) in zip(ended, plan, strict=True):
            assert api.predict(job["model"], NEW) == pytest.approx(expected[dataset], rel=1e-9)
        assert len(set(versions)) == kills
        for version in versions:
            assert api.predict(f"ridge:{version}", NEW) == pytest.approx(
                ridge.predict(NEW[FEATURES])
            )
        files = sum({"transferred": 2, "graph": 1, "callable": 0}[m["kind"]] for m in models)
        eventually(lambda: len(api.blobs()) == files)
        assert not [p for p in orphans if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
        print(f"{jobs} jobs, {kills} kills, {api.log().count('job taken over')} take-overs")
