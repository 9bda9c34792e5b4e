"""Alerts: what the daemon watches for, keeps and sends on. Importing this package costs nothing.

The transaction that stores an event also stores a *check* for each alert that it may bear on. A thread for
each alert works through those, and replaces them by any alerts in one transaction; another thread sends them.
So a crash at any point loses nothing, and nothing is raised twice.

    options      the `[alerts.NAME]` tables
    service      the daemon's part, and the threads
    renaming     which stored state belongs to which table
    watch        what all kinds share: which events are news, and what time it is
    events       what the kinds on an entity's events share: checks, and which occurrences are new
    pairing      which occurrences have had their alert
    matches      alerts on a pattern that completes, and on a label that fails to come
    predictions  alerts on a label that becomes likely
    support      alerts on a pattern's support
    learner      the process that learns what to predict
    delivery     when to post which alert
    webhook      one post
"""

from os import PathLike
from pathlib import Path
from typing import Any


def list_alerts(state: str | PathLike[str], **filters: Any) -> list[dict[str, Any]]:
    """The alerts that the daemon has raised, oldest first. Filters: `name`, `entity`, `after` and `limit`."""
    from farpam.service.alerts.options import AlertFilters
    from farpam_core.options.analysis import PageOptions
    from farpam_core.options.declare import split_options
    from farpam_storage.state import State
    from farpam_storage.store.alerts import outbox as alerts
    from farpam_storage.store.reader import Reader

    chosen, page = split_options(filters, AlertFilters, PageOptions)
    wanted = vars(AlertFilters.parse(chosen)) | vars(PageOptions.parse(page))
    with Reader(State(Path(state))) as reader:
        return alerts.list_raised(reader, **wanted)
