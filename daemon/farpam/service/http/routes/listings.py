"""Pages of snapshots and alerts."""

from typing import Any

from farpam.service.alerts.options import AlertFilters
from farpam.service.http.backend import Backend
from farpam.service.http.replies import Document
from farpam.service.http.request import Ask, JobOptions, OrderOptions, PageOptions, Route
from farpam.service.status import describe_snapshot
from farpam_storage.snapshots import SnapshotInfo, Snapshots
from farpam_storage.store.alerts import outbox as stored_alerts
from farpam_storage.store.reader import Reader


async def snapshots(backend: Backend, ask: Ask) -> Document:
    """The snapshots of a job that are kept."""
    kept, page = Snapshots(backend.state, backend.job(ask).name), ask.pager()
    step = -1 if ask.parse(OrderOptions).newest else 1

    def look() -> Document:
        infos = kept.history()[::step]
        rows = [snapshot_row(info) for info in infos[page.rows]]
        return Document.of(page.head(len(infos)) | {"snapshots": rows})

    return await backend.lookups.run(look)


def snapshot_row(info: SnapshotInfo) -> dict[str, Any]:
    """Without its age, which would change the ETag at every look."""
    return {name: value for name, value in describe_snapshot(info).items() if name != "age"}


async def alerts(backend: Backend, ask: Ask) -> Document:
    """The alerts that were raised."""
    chosen, page, order = ask.parse(AlertFilters), ask.pager(), ask.parse(OrderOptions)

    def look(reader: Reader) -> Document:
        rows = stored_alerts.listed(
            reader.connection, **vars(chosen), limit=page.limit, newest=order.newest, offset=page.offset
        )
        head = page.head(stored_alerts.count(reader.connection, **vars(chosen)))
        return Document.of(head | {"alerts": rows})

    return await backend.look_up(look)


SNAPSHOTS = Route("/v1/snapshots", snapshots, (JobOptions, OrderOptions, PageOptions))
ALERTS = Route("/v1/alerts", alerts, (AlertFilters, OrderOptions, PageOptions))
