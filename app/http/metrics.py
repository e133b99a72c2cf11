"""Prometheus metrics. Each API process counts in a file, and a scrape adds the files up."""

import os
from collections.abc import Iterator
from functools import cache

import prometheus_client as prometheus
from prometheus_client import values
from prometheus_client.metrics_core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.jobs import statistics
from app.storage.outages import OUTAGES
from app.storage.store import Store

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
LATENCIES = 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60
JOB_TIMES = 0.25, 1, 2.5, 10, 30, 60, 300, 900

# By default each count asks the system for the process's id, in case it has forked. Ours do not.
if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
    values.ValueClass = values.MultiProcessValue(cache(os.getpid))  # type: ignore[no-untyped-call]

SECONDS = prometheus.Histogram(
    "taurho_request_seconds", "Time to answer", ["route", "method", "status"], buckets=LATENCIES
)
ROWS = prometheus.Counter("taurho_predicted_rows", "Rows predicted", ["model"])
OUTSIDE = prometheus.Counter("taurho_outside_rows", "Rows unlike the labelled ones", ["model"])

# Finding a series by its labels takes longer than adding to it.
_seconds, _rows, _outside = cache(SECONDS.labels), cache(ROWS.labels), cache(OUTSIDE.labels)


def count_request(route: str, method: str, status: int, seconds: float) -> None:
    _seconds(route, method, status).observe(seconds)


def count_rows(model: str, rows: int, outside: int | None) -> None:
    _rows(model).inc(rows)
    if outside is not None:
        series = _outside(model)  # Finding it makes it show as 0.
        if outside:
            series.inc(outside)


class Processes(Collector):
    def collect(self) -> Iterator[Metric]:
        # A counter of its own would cost each request another write.
        requests = CounterMetricFamily("taurho_requests", "Requests answered")
        for metric in MultiProcessCollector(None).collect():  # type: ignore[no-untyped-call]
            yield metric
            for sample in metric.samples:
                if sample.name == "taurho_request_seconds_count":
                    requests.add_sample("taurho_requests_total", sample.labels, sample.value)
        yield requests


class Jobs(Collector):
    """From the database, so it covers every worker, and is left out while that is away."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        try:
            tallies = statistics.tally(self._store, JOB_TIMES)
        except OUTAGES:
            return
        for status in "queued", "running":
            yield GaugeMetricFamily(f"taurho_jobs_{status}", f"Jobs {status}", tallies[status].jobs)
        times = HistogramMetricFamily(
            "taurho_job_seconds", "Time of a job's last run", labels=["status"]
        )
        for status in "succeeded", "failed", "cancelled":
            ended = tallies[status]
            buckets = [*zip(map(str, JOB_TIMES), ended.within, strict=True), ("+Inf", ended.jobs)]
            times.add_metric([status], buckets, ended.seconds)
        yield times


def exposition(store: Store) -> bytes:
    registry = prometheus.CollectorRegistry()
    registry.register(Processes())
    registry.register(Jobs(store))
    return prometheus.generate_latest(registry)
