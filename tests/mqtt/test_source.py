"""A real daemon with a real broker: what messages give, and reloading."""

import json
import time

import pytest

import farpam
from brokers import until_subscribed
from daemons import until
from mqtt.plants import BARE, TIMED, labels, reload, source, start_subscribed, until_stored

pytestmark = pytest.mark.unchecked


def alarm(seconds_ago):
    return json.dumps({"code": "trip", "time": time.time() - seconds_ago})


def test_messages_give_events_readings_and_rejects_and_stay_out_of_the_log(site, broker, cli):
    readings = 'entity = "@topic2"\nsignal = "*"\ntime = "@arrival"\nlevels = [50]'
    start_subscribed(site, source(broker.address) + source(broker.address, readings, ["heat/+"], "heat"))
    bad = [b"\xffprivate", '{"private": ', '{"private": 1}', "p" * 3_000_000]
    broker.publish_all([("plant/kiln", payload) for payload in ["ON", *bad, "", "OFF"]])
    broker.publish("plant/kiln", "unsure", qos=0)
    broker.publish_all([("heat/kiln", json.dumps({"temp": temp, "private": "ok"})) for temp in (40, 60)])
    until_stored(site, 4)
    assert labels(site) == ["OFF", "ON", "temp:up1", "unsure"]
    assert (site.status()["rejected"], site.status()["problems"]) == (4, [])
    assert "longer than 1 MiB" in cli("rejects", "--state", site.state).stdout

    cli("forget", "--state", site.state, "--entity", "kiln")
    assert site.status()["rejected"] == 0
    assert site.stop() == 0
    assert "holds text, so it is left out" in site.log()
    assert not any(secret in site.log() for secret in ("kiln", "private", "plant/", "127.0.0.1"))

    # All were acknowledged, the bad ones too, so none comes again.
    start_subscribed(site)
    broker.publish("plant/saw", "last")
    until_stored(site, 1)
    assert (labels(site), site.status()["rejected"]) == (["last"], 0)


def test_only_fresh_messages_raise_alerts_and_retained_ones_need_a_time(site, broker):
    broker.publish("plant/old", alarm(seconds_ago=20 * 60), retain=True)
    broker.publish("plant/fresh", alarm(seconds_ago=0), retain=True)
    broker.publish("state/stale", "trip", retain=True)
    sources = source(broker.address, TIMED) + source(broker.address, BARE, ["state/#"], "states")
    start_subscribed(site, sources + '[alerts.trips]\nmatch = "trip"')
    until_stored(site, 2)
    broker.publish("plant/old", "", retain=True)
    broker.publish("state/live", "trip", retain=True)

    def alerted():
        return sorted(alert["entity"] for alert in farpam.list_alerts(site.state))

    until(lambda: len(alerted()) >= 2)
    assert alerted() == ["fresh", "live"]

    broker.stop()
    broker.start()
    broker.publish_all([("plant/next", alarm(seconds_ago=0)), ("state/next", "trip")])
    until_subscribed(site)
    until(lambda: not any(each["behind"] for each in site.status()["mqtt"].values()))
    entities = sorted(farpam.read(state=site.state).entity.tolist())
    assert entities == ["fresh", "live", "next", "next", "old"]
    assert site.status()["rejected"] == 0


def test_a_reload_keeps_connections_and_ends_old_topics(site, broker):
    def n_connections(client_id):
        return broker.log().count(f" as {client_id} ")

    broker.stop()
    broker.start("log_type all")
    kept = source(broker.address, BARE + '\nclient_id = "kept"', ["kept/#"], "kept")
    start_subscribed(site, kept + source(broker.address, topics=["a/#", "b/#"]))

    kept = kept.replace('event = "value"', 'event = ["@topic1", "value"]')
    reload(site, kept + source(broker.address, topics=["b/#", "c/#"]))
    until_subscribed(site)
    broker.publish_all([("a/x", "a"), ("b/x", "b"), ("c/x", "c"), ("kept/x", "on")])
    until_stored(site, 3)
    assert labels(site) == ["b", "c", "kept on"]
    assert n_connections("kept") == 1

    # What the broker has queued for a topic that was removed meanwhile is dropped.
    site.stop()
    broker.publish_all([("b/x", "queued b"), ("c/x", "queued c")])
    start_subscribed(site, kept + source(broker.address, topics=["$share/group/d/#", "c/#"]))
    broker.publish_all([("b/x", "new b"), ("d/x", "d")])
    until_stored(site, 5)
    assert labels(site) == ["b", "c", "d", "kept on", "queued c"]
    sent = [line for line in broker.log().splitlines() if "Sending PUBLISH" in line]
    assert [sum(f"'{topic}'" in line for line in sent) for topic in ("a/x", "b/x")] == [0, 2]

    reload(site, kept)
    assert list(site.status()["mqtt"]) == ["kept"]
    assert site.stop() == 0
