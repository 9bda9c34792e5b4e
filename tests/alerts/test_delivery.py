"""Posting alerts to a real receiver."""

import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from alerting import cascade, raised, start
from daemons import PATIENCE, until
from farpam.service.alerts import delivery
from farpam.service.alerts.receivers import send
from farpam.service.alerts.settings import AlertOptions
from farpam_storage.state import State
from farpam_storage.store.alerts import outbox as deliveries
from farpam_storage.store.alerts import raised as stored
from farpam_storage.store.writer import Store

pytestmark = [pytest.mark.unchecked, pytest.mark.usefixtures("clock_stands_still")]


def test_failed_posts_are_repeated_and_a_slow_receiver_holds_up_nothing(site, receiver, cli):
    toml = f"""
        [alerts.slow]
        match = "a"
        webhook = "{receiver.url}/slow"
        timeout = "10m"
        [alerts.quick]
        match = "a -> b"
        webhook = "{receiver.url}/hook"
    """
    receiver.script[:] = [503] * 1000
    start(site, toml).append(cascade("x", "a"))
    until(lambda: receiver.bodies("/slow"))
    site.append(cascade("x", "b", 50))
    until(lambda: raised(site, 1, name="quick")[0]["attempts"] >= 2)
    assert site.settled()["events"] == 2
    assert "the receiver answered 503" in cli("alerts", "--state", site.state).stderr
    until(lambda: site.status()["problems"] == ["[alerts.quick] webhook: the receiver answered 503"])
    site.kill()
    receiver.script.clear()
    start(site, toml)
    until(
        lambda: raised(site, 1, name="quick")[0]["delivery"] == "sent" and len(receiver.bodies("/slow")) == 2
    )
    for path in ("/hook", "/slow"):
        first, *again = receiver.bodies(path)
        assert again == [first] * len(again)
    assert receiver.url not in site.log()


class Outbox:
    """A sender with a store and a receiver, on a clock that leaps whenever it has to wait."""

    def __init__(self, store, receiver, monkeypatch):
        self.store, self.receiver, self.now, self.times = store, receiver, 0.0, []
        monkeypatch.setattr(delivery, "time", SimpleNamespace(monotonic=lambda: self.now))
        options = AlertOptions.parse({"webhook": f"{receiver.url}/hook"})
        self.courier = delivery.Courier(options.receivers[0])
        self.courier.serve(["m"])

    def add(self, *ids):
        for id in ids:
            episode = stored.add(self.store, "m", stored.RaisedAlert(id, None, 0, {}), 0, time.time())
            deliveries.add(self.store, "m", ["webhook"], episode, time.time())

    def send_all(self):
        """When each post was made, and of which alert."""
        while (seconds := self.courier.send_next(self.store)) is not None:
            self.courier.record_attempts(self.store)
            if seconds == 0:
                self.times.append(round(self.now))
            self.now += seconds
        return list(zip(self.times, (body["id"] for body in self.receiver.bodies()), strict=True))


@pytest.fixture
def outbox(tmp_path, receiver, monkeypatch):
    with Store(State(tmp_path)) as store:
        yield Outbox(store, receiver, monkeypatch)


def test_each_success_takes_the_pause_back_to_a_second(outbox):
    outbox.add(*"abcd")
    outbox.receiver.script[:] = [503, 503, 200, 429, 200]
    assert outbox.send_all() == [(0, "a"), (1, "b"), (3, "c"), (3, "d"), (4, "a"), (4, "b"), (4, "d")]


@pytest.mark.parametrize("is_date", [False, True])
def test_retry_after_holds_back_every_alert(outbox, is_date):
    outbox.add("a", "b")
    outbox.receiver.script[:] = [(429, formatdate(time.time() + 1000) if is_date else "1000")]
    _, (second, _), _ = outbox.send_all()
    assert 1000 - PATIENCE < second <= 1000


def test_a_lasting_refusal_is_given_up_and_holds_up_no_other(outbox):
    outbox.add("bad", "good")
    outbox.receiver.script[:] = [400, 200, *[400] * 9]
    assert outbox.send_all() == [(0, "bad"), (0, "good"), (1, "bad"), (3, "bad"), (7, "bad"), (15, "bad")]
    assert [each["delivery"] for each in stored.list_raised(outbox.store)] == ["failed", "sent"]


def test_what_was_given_up_shows_and_is_tried_again_at_a_reload(site, receiver, cli):
    toml = f'[alerts.m]\nmatch = "a"\nwebhook = "{receiver.url}/hook"'
    site.config.write_text(toml)
    site.append(cascade("x", "a"))
    receiver.script[:] = [401] * deliveries.MOST_REFUSALS
    for _ in range(deliveries.MOST_REFUSALS - 1):
        site.once("--config", site.config, status=1)
    start(site, toml)
    problem = "[alerts.m] delivery: alerts were given up, as the receiver answered 401: mend that and reload"
    until(lambda: problem in site.status()["problems"])
    assert site.status()["alerts"]["m"]["failed"] == 1
    said = cli("alerts", "--state", site.state).stderr
    assert "[alerts.m] has given up 1: the receiver answered 401." in said
    site.reload(toml)
    until(lambda: raised(site, 1)[0]["delivery"] == "sent" and not site.status()["problems"])


def test_a_backlog_shows(site, receiver):
    start(site, f'[alerts.m]\nmatch = "a"\nwebhook = "{receiver.url}/slow"\ntimeout = "10m"')
    site.append([row for n in range(1200) for row in cascade(f"e{n}", "a")])
    until(lambda: site.status()["problems"] == ["[alerts.m] delivery: alerts are waiting to be sent"])
    assert site.status()["alerts"]["m"]["pending"] == 1200


@pytest.mark.parametrize(
    ("answer", "failure"),
    [(204, None), (307, "the receiver answered 307"), ("hang", "timed out"), ("dribble", "timed out")],
)
def test_a_post_goes_to_its_address_alone_and_ends_in_time(receiver, monkeypatch, answer, failure):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, receiver.url)  # a proxy would be asked for the whole address
    monkeypatch.setenv("no_proxy", "")
    receiver.script[:] = [answer]
    timeout = "0.3s" if failure == "timed out" else "2m"
    options = AlertOptions.parse({"webhook": f"{receiver.url}/hook?k=1", "timeout": timeout})
    alert = {"id": "1", "state": "firing"}
    assert send(options.receivers[0], alert).error == failure
    assert until(lambda: [(path, body) for path, _, body in receiver.posts]) == [("/hook?k=1", alert)]
