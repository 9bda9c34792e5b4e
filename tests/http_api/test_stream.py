"""A client that comes back to the stream misses no alert, whatever has become of the store."""

from datetime import UTC, datetime

import pytest

import farpam
from clients import post, sent_events, unix_client
from daemons import Site, until

pytestmark = pytest.mark.unchecked

CONFIGURATION = '[alerts.leaks]\nmatch = "leak"\nwindow = "1m"\n'


def raise_alerts(site, *entities):
    """Returns the `seq` of the last."""
    with unix_client(site) as client:
        for entity in entities:
            post(client, [(entity, "leak", datetime.now(UTC))])
            until(lambda entity=entity: farpam.list_alerts(site.state, entity=entity))
    return farpam.list_alerts(site.state)[-1]["seq"]


def missed_since(site, seq, last):
    """The entities of the alerts that a client is sent, up to that of `last`."""
    entities = []
    with (
        unix_client(site) as client,
        client.stream("GET", "/v1/stream", headers={"Last-Event-ID": str(seq)}) as stream,
    ):
        alerts = (data for name, _, data in sent_events(stream) if name == "alert")
        while last not in entities:
            entities.append(next(alerts)["entity"])
    return entities


def test_no_alert_is_skipped_after_a_restore_and_none_repeated_after_forget(site, cli, tmp_path):
    site.config.write_text(CONFIGURATION)
    site.start("--config", site.config)
    raise_alerts(site, "kept")
    cli("backup", "--state", site.state, tmp_path / "backup.db")
    seen = raise_alerts(site, "lost")
    cli("forget", "--state", site.state, "--entity", "lost")
    with (
        unix_client(site) as client,
        client.stream("GET", "/v1/stream", headers={"Last-Event-ID": str(seen)}) as stream,
    ):
        assert f"id: {seen}\n" in next(stream.iter_text())
    assert missed_since(site, seen + 1, "kept") == ["kept"]  # an id from another store
    site.kill()

    with Site(tmp_path / "restored") as restored:
        cli("backup", "--state", restored.state, "--restore", tmp_path / "backup.db")
        restored.start("--config", site.config)
        raise_alerts(restored, "first", "second")
        assert missed_since(restored, seen, "second") == ["first", "second"]
