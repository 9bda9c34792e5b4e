"""No message that the broker kept is lost, whatever happens to the daemon, its disk or the broker."""

import signal

import pytest

import farpam
from clients import unix_client
from daemons import until
from faults import files_limited
from mqtt.plants import (
    BARE,
    START,
    TIMED,
    alarms,
    source,
    start,
    start_subscribed,
    until_problem,
    until_stored,
)

pytestmark = pytest.mark.unchecked


def assert_holds(site, n_alarms):
    until_stored(site, n_alarms)
    seconds = farpam.read(state=site.state).earliest // 10**6 - START
    assert sorted(seconds.tolist()) == list(range(n_alarms))


def queue_up(site, broker, toml, messages):
    """Leaves the messages in the session of a daemon that is stopped."""
    start_subscribed(site, toml)
    site.stop()
    broker.publish_all(messages)


def until_more_is_stored(site):
    n_before = site.status()["events"]
    until(lambda: site.status()["events"] > n_before or not site.status()["mqtt"]["plant"]["behind"])


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_kill_9_under_load_loses_nothing(site, broker, version):
    toml = source(broker.address, f'{TIMED}\nmqtt_version = "{version}"')
    queue_up(site, broker, toml, alarms(range(12_000)))
    for _ in range(2):
        until_more_is_stored(start(site))
        site.kill()
    assert_holds(start(site), 12_000)


def test_a_burst_is_so_many_events_and_a_stop_under_load_doubles_none(site, broker):
    queue_up(site, broker, source(broker.address, BARE), [("plant/saw", "jam")] * 12_000)
    until_more_is_stored(start(site))
    assert site.stop() == 0
    start(site)
    until(lambda: not site.status()["mqtt"]["plant"]["behind"])
    until_stored(site, 12_000)
    assert site.status()["events"] == 12_000


def test_a_broker_that_goes_under_load_is_a_problem_and_loses_nothing_that_it_kept(site, broker):
    queue_up(site, broker, source(broker.address, TIMED), alarms(range(12_000)))
    broker.save()
    start(site)
    for how in (signal.SIGKILL, signal.SIGTERM):
        until_more_is_stored(site)
        broker.stop(how)
        until_problem(site, "source plant: the broker cannot be reached")
        assert site.status()["trouble"] == ["mqtt"]
        assert site.status()["mqtt"] == {"plant": {"connected": False, "behind": True}}
        broker.start()
        until(lambda: site.status()["mqtt"]["plant"]["connected"])
    assert_holds(site, 12_000)
    until(lambda: site.status()["mqtt"]["plant"] == {"connected": True, "behind": False})
    assert site.status()["problems"] == []


def test_the_daemon_starts_serves_and_stops_without_its_broker(site, broker):
    broker.stop()
    start(site, source(broker.address))
    until_problem(site, "Connection refused")
    with unix_client(site) as client:
        metrics = client.get("/metrics").text
    assert 'farpam_trouble{kind="mqtt"} 1' in metrics
    assert "127.0.0.1" not in metrics + str(site.status()) + site.log()
    assert site.stop() == 0


def test_a_full_disk_leaves_the_messages_with_the_broker(site, broker):
    start_subscribed(site, source(broker.address, TIMED))
    with files_limited(site.process.pid, 8192):
        broker.publish_all(alarms(range(3000)))
        until_problem(site, "storing for source plant")
        assert site.status()["mqtt"]["plant"]["behind"]
    assert_holds(site, 3000)
    until(lambda: not site.status()["problems"])

    with files_limited(site.process.pid, 8192):
        broker.publish_all(alarms(range(3000, 6000)))
        until_problem(site, "storing for source plant")
        site.process.kill()
    site.kill()
    assert_holds(start(site), 6000)
