"""The Telegraf recipe of docs/http.md, with a stand-in that posts as Telegraf's HTTP output does."""

import gzip
import json
import re
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import farpam
from clients import tcp_client, token
from daemons import Site, until

pytestmark = pytest.mark.unchecked

PAGE = (Path(__file__).parents[2] / "docs" / "http.md").read_text()
FILES = dict(re.findall(r"^```\w+ file=(\S+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))
(OUTPUT,) = tomllib.loads(FILES["telegraf.conf"])["outputs"]["http"]
START = 1_772_431_200


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("telegraf")) as made:
        made.config.write_text(FILES["farpam.toml"])
        yield made.start("--config", made.config, "--listen", 0)


def metric(name, second, tags, **fields):
    return {
        "fields": fields,
        "name": name,
        "tags": {"host": "gw", **tags},
        "timestamp": 1000 * (START + second),
    }


def node(machine, second, **fields):
    """The OPC UA input gives a metric for each node. One that could not be read has only its quality."""
    quality = "OK (0x0)" if fields else "StatusBadNotConnected (0x808A0000)"
    return metric("opcua", second, {"id": "ns=3;i=1001", "machine": machine}, Quality=quality, **fields)


def cpu(second):
    return metric("cpu", second, {"cpu": "cpu-total"}, usage_idle=99.5)


def flush(site, metrics, **changes):
    """The reply to one batch, or None if Telegraf would keep the batch and send it again."""
    output = OUTPUT | changes
    passed = [each for each in metrics if each["name"] in output["namepass"]]
    body = gzip.compress(json.dumps({"metrics": passed}).encode())
    headers = {
        name: value.replace("${FARPAM_WRITE_TOKEN}", token(site, "write"))
        for name, value in output["headers"].items()
    }
    url = urlsplit(output["url"])
    with tcp_client(site) as client:
        response = client.post(
            f"{url.path}?{url.query}", content=body, headers=headers | {"Content-Encoding": "gzip"}
        )
    assert response.status_code not in output.get("non_retryable_statuscodes", []), "the batch is dropped"
    return response.json() if response.is_success else None


def stored(site, entity):
    events = farpam.read(state=site.state)
    seconds = (events.earliest // 10**6 - START).tolist()
    rows = zip(seconds, events.label.tolist(), events.entity.tolist(), strict=True)
    return sorted((second, label) for second, label, name in rows if name == entity)


def test_opc_ua_rows_become_events_and_other_metrics_stay_out(running):
    assert OUTPUT["metric_buffer_limit"] > 10_000
    assert flush(running, json.loads(FILES["batch.json"])["metrics"])["new"] == 2
    metrics = [
        cpu(0),
        node("kiln", 0, temperature=50),
        node("kiln", 0, state="idle"),
        node("kiln", 5),
        node("kiln", 5, pressure=3),
        node("kiln", 10, temperature=70.0),
        node("kiln", 10, state="firing"),
    ]
    reply = flush(running, metrics)
    assert (reply["new"], reply["rejected"]) == (4, 0)
    until(
        lambda: {(5, "fields.temperature:up1"), (10, "fields.state:firing")} <= set(stored(running, "kiln"))
    )


@pytest.mark.parametrize(
    "odd",
    [
        node("odd", 0, temperature="12,5"),
        node("odd", 0, temperature="1,250"),
        node("odd", 0, temperature="hot"),
        node("odd", 0, temperature=1) | {"timestamp": -(2**63)},
        node("odd", 0, temperature=1) | {"timestamp": "03/04/2026"},
        node("odd", 0, pressure=3),
        node("odd", 0),
        cpu(0),
    ],
    ids=lambda odd: str(list(odd["fields"].values())[-1]),
)
def test_an_odd_metric_costs_no_others_and_holds_up_no_batch(running, odd):
    good = [node("press", second, temperature=20.5) for second in range(999)]
    everything = ["opcua", "cpu"]
    reply = flush(running, [*good[:500], odd, *good[500:]], namepass=everything)
    assert reply["new"] + reply["duplicates"] >= 999
    assert reply["rejected"] <= 1
    assert flush(running, [odd], namepass=everything)["rows"] == 1


def test_alarms_have_a_source_of_their_own_and_a_wrong_source_loses_none(running):
    metrics = [
        metric("alarms", 3, {"machine": "saw"}, code="E7"),
        node("saw", 4, temperature=1),
        cpu(5),
    ]

    def flush_to(source):
        url = OUTPUT["url"].replace("source=telegraf", f"source={source}")
        return flush(running, metrics, url=url, namepass=["alarms"])

    assert flush_to("alarm") is None
    assert flush_to("alarms")["rejected"] == 0
    assert stored(running, "saw") == [(3, "E7")]
