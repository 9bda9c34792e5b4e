"""How the daemon is, for people and for monitoring."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.responses import Response

from farpam.service.http.backend import Backend
from farpam.service.http.replies import Document, json_response
from farpam.service.http.request import Ask, Route
from farpam.service.logs import ProblemKind

_EXPOSITION = "text/plain; version=0.0.4; charset=utf-8"

#: Gauges: the name after `farpam_`, the field of the status, and the help.
_OF_THE_STORE = (
    ("events", "events", "Distinct events in the store."),
    ("readings", "readings", "Sensor readings in the store."),
    ("duplicate_rows", "duplicates", "Events and readings that came again."),
    ("rejected_rows", "rejected", "Rows that could not be read."),
    ("expired_events", "expired", "Events that retention deleted or turned away."),
    ("files", "files", "Files in the inbox that are read."),
    ("held_files", "n_held", "Files that wait for other options or more rows."),
    ("skipped_files", "n_skipped", "Files that cannot be opened."),
    ("importing", "importing", "1 while the import has work left."),
    ("alerts_pending", "alerts_pending", "Alerts that wait to be sent to a webhook."),
    ("alerts_failed", "alerts_failed", "Alerts whose delivery was given up."),
)
_OF_A_JOB = (
    ("lag_seconds", "lag", "Age of the oldest stored change that is in no snapshot."),
    ("miner_restarts", "restarts", "Times that the mining process was started again."),
)
_OF_AN_ALERT = (
    ("alert_pending", "pending", "Those of one alert that wait to be sent."),
    ("alert_failed", "failed", "Those of one alert whose delivery was given up."),
)
_OF_A_SNAPSHOT = (
    ("snapshot_id", "id", "Number of the newest snapshot."),
    ("snapshot_age_seconds", "age", "Time since it was published."),
    ("snapshot_patterns", "patterns", "Its patterns."),
    ("snapshot_records", "records", "Its records."),
    ("snapshot_events", "events", "Its events."),
    ("snapshot_cut_back", "cutback", "1 if a budget made it shorter or its threshold higher than was asked."),
    ("mining_seconds", "seconds", "Time that it took to mine."),
)


async def status(backend: Backend, ask: Ask) -> Document:
    """What is stored, how fresh the snapshots are, and what is wrong."""
    return await backend.lookups.run(lambda: Document.of(backend.daemon.status()))


async def healthz(backend: Backend, ask: Ask) -> Response:
    """Whether the daemon is alive.

    503 if its main loop is stuck. With trouble that a restart would not mend, it is 200 and `degraded`,
    and `trouble` lists the kinds.
    """
    if not backend.daemon.is_responsive:
        return json_response({"status": "stuck"}, 503)
    if trouble := backend.daemon.trouble():
        return json_response({"status": "degraded", "trouble": trouble})
    return json_response({"status": "ok"})


async def metrics(backend: Backend, ask: Ask) -> Response:
    """Figures for Prometheus. They name routes and what is configured, and no entity, label or file."""
    counts = dict(backend.n_requests), dict(backend.n_dropped_connections)
    text = await backend.lookups.run(lambda: generate_latest(_Figures(backend.daemon.status(), *counts)))
    return Response(text, media_type=_EXPOSITION)


@dataclass
class _Figures(Collector):
    status: Mapping[str, Any]
    n_requests: Mapping[tuple[str, int], int]
    n_dropped_connections: Mapping[str, int]

    def collect(self) -> Iterator[Metric]:
        for name, field, help in _OF_THE_STORE:
            yield GaugeMetricFamily(f"farpam_{name}", help, self.status[field])
        yield from self._of_trouble()
        yield from self._of_jobs()
        for gauge in _OF_AN_ALERT:
            yield _labelled("alert", self.status["alerts"], *gauge)
        yield from self._of_http()
        yield from ProcessCollector(registry=None).collect()

    def _of_trouble(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("farpam_problems", "Things that keep failing.", len(self.status["problems"]))
        trouble = GaugeMetricFamily("farpam_trouble", "1 while there is trouble of a kind.", labels=["kind"])
        for kind in get_args(ProblemKind):
            trouble.add_metric([kind], kind in self.status["trouble"])
        yield trouble

    def _of_jobs(self) -> Iterator[Metric]:
        jobs = self.status["jobs"]
        snapshots = {
            name: snapshot | {"cutback": bool(snapshot["cutback"])}
            for name, job in jobs.items()
            if (snapshot := job["snapshot"])
        }
        # Prometheus gives each series a `job` label of its own.
        yield from (_labelled("farpam_job", jobs, *gauge) for gauge in _OF_A_JOB)
        yield from (_labelled("farpam_job", snapshots, *gauge) for gauge in _OF_A_SNAPSHOT)

    def _of_http(self) -> Iterator[Metric]:
        requests = CounterMetricFamily("farpam_http_requests", "Requests answered.", labels=["route", "code"])
        for (route, code), count in self.n_requests.items():
            requests.add_metric([route, str(code)], count)
        yield requests

        refused = CounterMetricFamily(
            "farpam_refused_posts", "Posts of which nothing was stored.", labels=["source", "code", "kind"]
        )
        for row in self.status["refused_posts"]:
            refused.add_metric([row["source"] or "", str(row["status"]), row["kind"]], row["count"])
        yield refused

        dropped = CounterMetricFamily(
            "farpam_http_dropped_connections", "Connections closed before any request.", labels=["cause"]
        )
        for cause, count in self.n_dropped_connections.items():
            dropped.add_metric([cause], count)
        yield dropped


def _labelled(label: str, rows: Mapping[str, Mapping[str, Any]], name: str, field: str, help: str) -> Metric:
    """A gauge with a series for each row, whose key is the value of the label."""
    gauge = GaugeMetricFamily(f"farpam_{name}", help, labels=[label])
    for key, row in rows.items():
        if row.get(field) is not None:
            gauge.add_metric([key], row[field])
    return gauge


STATUS = Route("/v1/status", status)
HEALTHZ = Route("/healthz", healthz)
METRICS = Route("/metrics", metrics, gives=("text/plain",))
