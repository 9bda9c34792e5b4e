"""How the daemon is, for people and for monitoring."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, NamedTuple, get_args

from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.responses import Response

from farpam.service.http.backend import Backend
from farpam.service.http.replies import Document, json_response
from farpam.service.http.request import Route, RouteRequest
from farpam.service.problems import ProblemKind

_PROMETHEUS_MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
#: Prometheus gives each series a `job` label of its own, so farpam's jobs need another.
_JOB_LABEL = "farpam_job"


class _Gauge(NamedTuple):
    name: str  #: what follows `farpam_`
    field: str  #: of the status, or of one job, alert or snapshot in it
    help: str


_STORE_GAUGES = (
    _Gauge("events", "events", "Distinct events in the store."),
    _Gauge("readings", "readings", "Sensor readings in the store."),
    _Gauge("duplicate_rows", "duplicates", "Events and readings that came again."),
    _Gauge("rejected_rows", "rejected", "Rows that could not be read."),
    _Gauge("expired_events", "expired", "Events that retention deleted or turned away."),
    _Gauge("files", "files", "Files in the inbox that are read."),
    _Gauge("held_files", "n_held", "Files that wait for other options or more rows."),
    _Gauge("skipped_files", "n_skipped", "Files that cannot be opened."),
    _Gauge("importing", "importing", "1 while the import has work left."),
    _Gauge("alerts_firing", "alerts_firing", "Alerts that are not resolved."),
    _Gauge("alerts_pending", "alerts_pending", "Deliveries of alerts that wait."),
    _Gauge("alerts_failed", "alerts_failed", "Deliveries that were given up."),
)
_JOB_GAUGES = (
    _Gauge("lag_seconds", "lag", "Age of the oldest stored change that is in no snapshot."),
    _Gauge("miner_restarts", "restarts", "Times that the mining process was started again."),
)
_ALERT_GAUGES = (
    _Gauge("alert_firing", "firing", "Those of one alert that are not resolved."),
    _Gauge(
        "alert_warnings", "n_warnings", "Names in it that were never seen, and reasons why it cannot fire."
    ),
    _Gauge("alert_pending", "pending", "Those of one alert that wait to be sent."),
    _Gauge("alert_failed", "failed", "Those of one alert whose delivery was given up."),
)
_SNAPSHOT_GAUGES = (
    _Gauge("snapshot_id", "id", "Number of the newest snapshot."),
    _Gauge("snapshot_age_seconds", "age", "Time since it was published."),
    _Gauge("snapshot_patterns", "patterns", "Its patterns."),
    _Gauge("snapshot_records", "records", "Its records."),
    _Gauge("snapshot_events", "events", "Its events."),
    _Gauge(
        "snapshot_cut_back",
        "cutback",
        "1 if a budget made it shorter or its threshold higher than was asked.",
    ),
    _Gauge("mining_seconds", "seconds", "Time that it took to mine."),
)


async def status(backend: Backend, request: RouteRequest) -> Document:
    """What is stored, how fresh the snapshots are, and what is wrong."""
    return await backend.lookups.run(lambda: Document.of(backend.daemon.status()))


async def healthz(backend: Backend, request: RouteRequest) -> Response:
    """Whether the daemon is alive.

    503 if its main loop is stuck. With trouble that a restart would not mend, it is 200 and `degraded`,
    and `trouble` lists the kinds.
    """
    if not backend.daemon.is_responsive:
        return json_response({"status": "stuck"}, HTTPStatus.SERVICE_UNAVAILABLE)
    trouble = backend.daemon.trouble()
    if trouble:
        return json_response({"status": "degraded", "trouble": trouble})
    return json_response({"status": "ok"})


async def metrics(backend: Backend, request: RouteRequest) -> Response:
    """Figures for Prometheus. They name routes and what is configured, and no entity, label or file."""
    # The counters belong to the event loop, so another thread gets copies.
    n_requests = dict(backend.n_requests)
    n_dropped_connections = dict(backend.n_dropped_connections)

    def render() -> bytes:
        return generate_latest(_StatusCollector(backend.daemon.status(), n_requests, n_dropped_connections))

    return Response(await backend.lookups.run(render), media_type=_PROMETHEUS_MEDIA_TYPE)


@dataclass
class _StatusCollector(Collector):
    """Turns the daemon's status and the counters of HTTP into metrics."""

    status: Mapping[str, Any]
    n_requests: Mapping[tuple[str, int], int]
    n_dropped_connections: Mapping[str, int]

    def collect(self) -> Iterator[Metric]:
        for gauge in _STORE_GAUGES:
            yield GaugeMetricFamily(f"farpam_{gauge.name}", gauge.help, self.status[gauge.field])
        yield from self._trouble_metrics()
        yield from self._job_metrics()
        yield from self._alert_metrics()
        yield from self._http_metrics()
        yield from ProcessCollector(registry=None).collect()

    def _trouble_metrics(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("farpam_problems", "Things that keep failing.", len(self.status["problems"]))
        trouble = GaugeMetricFamily("farpam_trouble", "1 while there is trouble of a kind.", labels=["kind"])
        for kind in get_args(ProblemKind):
            trouble.add_metric([kind], kind in self.status["trouble"])
        yield trouble

    def _job_metrics(self) -> Iterator[Metric]:
        jobs = self.status["jobs"]
        for gauge in _JOB_GAUGES:
            yield _labelled(gauge, _JOB_LABEL, jobs)

        snapshots = {}
        for name, job in jobs.items():
            snapshot = job["snapshot"]
            if snapshot:
                snapshots[name] = snapshot | {"cutback": bool(snapshot["cutback"])}  # a sentence or None
        for gauge in _SNAPSHOT_GAUGES:
            yield _labelled(gauge, _JOB_LABEL, snapshots)

    def _alert_metrics(self) -> Iterator[Metric]:
        alerts = {
            name: each | {"n_warnings": len(each["warnings"])} for name, each in self.status["alerts"].items()
        }
        for gauge in _ALERT_GAUGES:
            yield _labelled(gauge, "alert", alerts)

        raised = CounterMetricFamily("farpam_alerts_raised", "Alerts that were raised.", labels=["alert"])
        repeats = CounterMetricFamily(
            "farpam_alert_repeats", "Repeats, which send nothing.", labels=["alert"]
        )
        deliveries = CounterMetricFamily(
            "farpam_alert_deliveries", "Tries at a receiver.", labels=["alert", "receiver", "outcome"]
        )
        for name, alert in alerts.items():
            raised.add_metric([name], alert["raised"])
            repeats.add_metric([name], alert["repeats"])
            for receiver, counts in alert["attempts"].items():
                for outcome, count in counts.items():
                    deliveries.add_metric([name, receiver, outcome], count)
        yield from (raised, repeats, deliveries)

    def _http_metrics(self) -> Iterator[Metric]:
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


def _labelled(gauge: _Gauge, label: str, rows: Mapping[str, Mapping[str, Any]]) -> Metric:
    """The gauge with a series for each row that has its field. The row's key is the value of the label."""
    family = GaugeMetricFamily(f"farpam_{gauge.name}", gauge.help, labels=[label])
    for key, row in rows.items():
        value = row.get(gauge.field)
        if value is not None:
            family.add_metric([key], value)
    return family


STATUS = Route("/v1/status", status)
HEALTHZ = Route("/healthz", healthz)
METRICS = Route("/metrics", metrics, gives=("text/plain",))
