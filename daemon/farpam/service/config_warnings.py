"""Options of a configuration that do nothing where they stand. Imports nothing heavy.

They are warned of and not refused, since one set of options often serves several commands.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from farpam.questions.option_warnings import CUT_RECORDS, warnings_about, warnings_about_match
from farpam.service.alerts.options import Alert
from farpam.service.config import Config
from farpam_storage.formats.options import gives_readings


def warnings_about_config(config: Config) -> Iterator[str]:
    """A sentence for each option of the configuration that does nothing where it stands."""
    document = config.document
    if config.web.tls_cert is not None and config.web.listen is None:
        yield "`tls_cert` is not used: without `listen`, nothing is served on TCP."
    if "scan_interval" in document and config.inbox is None:
        yield "`scan_interval` is not used: there is no `inbox`."
    yield from _warnings_about_sources(config)
    for name, job in config.jobs.items():
        # With several jobs, the top level holds defaults that need not suit each of them.
        given = document["jobs"][name] if len(config.jobs) > 1 else job.mining.non_default()
        for sentence in warnings_about(job.mining, given):
            yield f"job {name}: {sentence}"
    for name, alert in config.alerts.items():
        for sentence in _warnings_about_alert(alert, document["alerts"][name]):
            yield f"alert {name}: {sentence}"


def _warnings_about_sources(config: Config) -> Iterator[str]:
    of_events = [each for each in config.sources.values() if not gives_readings(each.read, each.signals)]
    for source in of_events:
        # If another source has readings, the top level holds defaults for that one.
        is_shared = len(of_events) < len(config.sources)
        for name in source.signals.non_default():
            if not is_shared or name in config.document["sources"][source.name]:
                yield f"source {source.name}: `{name}` is not used: no `signal` or `value` names readings."


def _warnings_about_alert(alert: Alert, table: Mapping[str, Any]) -> Iterator[str]:
    yield from warnings_about(alert.rules, table, is_stored=True)
    if alert.options.match:
        yield from warnings_about_match(alert.options.match, table)
    if alert.options.match and alert.time_limit is not None:
        for name in CUT_RECORDS:
            if name in table:
                yield f"`{name}` is not used: with a `window` or `max_gap`, an alert looks across records."
    if alert.kind == "match" and "grace" in table:
        yield "`grace` is not used: only a pattern with '!' waits for an overdue event."
    if alert.kind == "prediction" and "then" in table:
        yield "`then` is not used: `predict` names the labels."
