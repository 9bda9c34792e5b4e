"""Alerts reach a real Alertmanager, the services of Apprise, and a webhook over HTTPS."""

import os
import shutil
import ssl
import subprocess
import sys
from socketserver import StreamRequestHandler, TCPServer
from threading import Thread

import httpx
import pytest
from apprise.plugins import pagerduty, slack

from alerting import Receiver, cascade, now, raised, start
from brokers import free_port
from daemons import PATIENCE, until
from farpam.client import connect
from farpam.service.alerts.receivers import send
from farpam.service.alerts.receivers.options import ReceiverOptions
from farpam_storage.state import State

pytestmark = [pytest.mark.unchecked, pytest.mark.usefixtures("clock_stands_still")]

HOT = 'signal = "heat"\n[alerts.hot]\nlimit = "heat > 90"\nseverity = "critical"\n'
ALERT = {
    "id": "abc",
    "alert": "hot",
    "state": "firing",
    "severity": "critical",
    "message": "<!channel> & <b>x</b>: hot",
    "began": 5,
    "repeats": 0,
    "details": {},
}


def reading(site, value, entity="pump-one"):
    is_new = not (site.inbox / "a.csv").exists()
    site.append("entity,time,heat\n" * is_new + f"{entity},{now()},{value}\n")


class Alertmanager:
    """It passes alerts on to a receiver at once, and keeps none through a restart."""

    def __init__(self, folder, receiver):
        self.folder = folder
        self.address = f"127.0.0.1:{free_port()}"
        (folder / "alertmanager.yml").write_text(f"""
            route: {{receiver: pager, group_by: [alertname, entity], group_wait: 0s, group_interval: 1s}}
            receivers: [{{name: pager, webhook_configs: [{{url: "{receiver.url}/pager"}}]}}]
        """)
        self.process = None

    def start(self):
        command = [
            "prometheus-alertmanager",
            f"--config.file={self.folder}/alertmanager.yml",
            f"--storage.path={self.folder}/alertmanager",
            f"--web.listen-address={self.address}",
            "--cluster.listen-address=",
        ]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        until(lambda: self.alerts() is not None)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def alerts(self):
        try:
            return httpx.get(f"http://{self.address}/api/v2/alerts", trust_env=False).json()
        except httpx.TransportError:
            return None


@pytest.fixture
def alertmanager(tmp_path, receiver):
    if not shutil.which("prometheus-alertmanager"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Alertmanager is not installed")
    made = Alertmanager(tmp_path, receiver)
    yield made
    made.stop()


def test_alertmanager_gets_an_alert_after_an_outage_again_after_its_restart_and_then_its_end(
    site, alertmanager, receiver, monkeypatch
):
    site.config.write_text(HOT + f'alertmanager = "http://{alertmanager.address}"')
    quickened = "from farpam.service.alerts import delivery; delivery.REFRESH_EVERY = 0.5; import runpy; "
    command = [sys.executable, "-c", quickened + "runpy.run_module('farpam', run_name='__main__')"]
    plain_command = site.command
    monkeypatch.setattr(site, "command", lambda *options: [*command, *plain_command(*options)[3:]])
    site.start("--config", site.config)
    reading(site, 95)
    until(lambda: site.status()["problems"] == ["[alerts.hot] alertmanager: Connection refused"])

    alertmanager.start()
    (page,) = until(lambda: receiver.bodies("/pager"))
    assert page["commonLabels"] == {
        "alertname": "hot",
        "entity": "pump-one",
        "kind": "limit",
        "severity": "critical",
    }
    assert page["commonAnnotations"]["summary"] == "pump-one: heat is 95, above 90"

    alertmanager.stop()
    alertmanager.start()
    until(lambda: alertmanager.alerts() and len(receiver.bodies("/pager")) == 2)
    reading(site, 50)
    until(lambda: receiver.bodies("/pager")[-1]["status"] == "resolved")
    assert alertmanager.alerts() == []
    assert alertmanager.address not in site.log()


class MailHandler(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 here\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                self.server.mails.append(b"".join(iter(self.rfile.readline, b".\r\n")))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 fine\r\n")


@pytest.fixture
def mail_server():
    with TCPServer(("127.0.0.1", 0), MailHandler) as server:
        server.mails = []
        Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def test_each_service_gets_its_own_tries_in_order_and_no_secret_shows(site, receiver, mail_server, cli):
    host = receiver.url.removeprefix("http://")
    mail = f"mailto://127.0.0.1:{mail_server.server_address[1]}?from=farpam@example.org&to=s3cret@example.org"
    toml = HOT + f'notify = ["ntfy://{host}/s3cret?mode=private", "{mail}"]'
    receiver.script[:] = [503] * 1000
    start(site, toml)
    reading(site, 95)
    reading(site, 50)
    until(lambda: len(mail_server.mails) == 2)
    until(lambda: site.status()["problems"] == ["[alerts.hot] notify ntfy: the receiver answered 503"])
    until(lambda: site.status()["alerts_pending"] == 2)
    shown = [site.log(), str(site.status()), cli("alerts", "--state", site.state, "--format", "json").stdout]
    site.kill()

    receiver.script.clear()
    receiver.posts.clear()
    start(site, toml)
    until(lambda: raised(site, 1)[0]["delivery"] == "sent")
    assert [body["title"] for body in receiver.bodies("/")] == ["[CRITICAL] hot", "[RESOLVED] hot"]
    assert receiver.bodies("/")[0]["message"].startswith("pump-one: heat is 95, above 90")
    assert [b"Subject: [CRITICAL] hot" in each for each in mail_server.mails] == [True, False]

    link = connect(State(site.state), PATIENCE)
    link.request("GET", "/metrics")
    metrics = link.getresponse().read().decode()
    assert 'farpam_alert_deliveries_total{alert="hot",outcome="sent",receiver="notify ntfy"} 2.0' in metrics
    assert not any(secret in text for secret in ("s3cret", host) for text in (*shown, site.log(), metrics))


def only_receiver(**options):
    return ReceiverOptions.parse(options).receivers[0]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ((429, "120"), ("not taken", 120)),
        (403, ("refused", 0)),
        ("hang", ("not taken", 0)),
        (200, ("sent", 0)),
    ],
)
def test_a_services_answer_is_heeded(receiver, answer, expected):
    receiver.script[:] = [answer]
    timeout = "0.5s" if answer == "hang" else "1m"
    attempt = send(only_receiver(notify=receiver.url.replace("http", "json"), timeout=timeout), ALERT)
    assert (attempt.outcome, attempt.retry_after) == expected


def test_pagerduty_closes_the_incident_that_it_opened(receiver, monkeypatch):
    monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, "us", f"{receiver.url}/hook")
    for alert in (ALERT, ALERT | {"state": "resolved", "resolved": 9}):
        assert send(only_receiver(notify="pagerduty://key@token"), alert).outcome == "sent"
    opened, closed = receiver.bodies()
    assert (opened["event_action"], opened["payload"]["severity"]) == ("trigger", "critical")
    assert (closed["event_action"], closed["dedup_key"]) == ("resolve", opened["dedup_key"])


def test_a_name_stays_text_in_slack(receiver, monkeypatch):
    monkeypatch.setattr(slack.NotifySlack, "webhook_url", receiver.url)
    send(only_receiver(notify="slack://T1/B2/c3"), ALERT)
    ((_, _, body),) = receiver.posts
    assert body["attachments"][0]["text"].startswith("&lt;!channel&gt; &amp; &lt;b&gt;")


def test_a_webhook_over_https_must_show_a_trusted_certificate(site, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=x -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Receiver() as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        site.config.write_text(
            f'[alerts.m]\nmatch = "a"\nwebhook = "{server.url.replace("http", "https")}/hook"'
        )
        site.append(cascade("x", "a"))
        assert "TLS failed: CERTIFICATE_VERIFY_FAILED" in site.once("--config", site.config, status=1)
        assert server.posts == []
        site.start("--config", site.config, env={"SSL_CERT_FILE": str(certificate)})
        assert until(server.bodies)[0]["message"] == "x: a"
        server.shutdown()


def test_what_waits_for_a_receiver_that_is_removed_is_given_up_until_it_is_back(site, receiver):
    toml = '[alerts.m]\nmatch = "a"\n'
    site.append(cascade("x", "a"))
    receiver.script[:] = [503]
    for hook, status, expected in ((True, 1, "pending"), (False, 0, "failed"), (True, 0, "sent")):
        site.config.write_text(toml + f'webhook = "{receiver.url}/hook"' * hook)
        site.once("--config", site.config, status=status)
        assert raised(site, 1)[0]["delivery"] == expected


def test_check_sends_a_test_to_each_receiver_only_if_asked(tmp_path, cli, receiver, alertmanager):
    alertmanager.start()
    config = tmp_path / "farpam.toml"
    receivers = f"""
        notify = "{receiver.url.replace("http", "json")}/notify"
        alertmanager = "http://{alertmanager.address}"
        webhook = "{receiver.url}/hook"
    """
    config.write_text(f'[alerts.m]\nmatch = "a"{receivers}[alerts.n]\nmatch = "b"{receivers}')
    cli("check", config)
    assert (receiver.posts, alertmanager.alerts()) == ([], [])
    said = cli("check", config, "--send").stdout
    assert said.count(": sent\n") == 3
    assert [body["kind"] for body in receiver.bodies()] == ["test"]
    assert alertmanager.alerts()[0]["labels"]["kind"] == "test"
    alertmanager.stop()
    assert "[alerts.m] alertmanager: Connection refused" in cli("check", config, "--send", status=1).stdout


def test_an_address_that_apprise_does_not_take_and_a_missing_extra_are_errors(tmp_path, cli):
    config = tmp_path / "farpam.toml"
    config.write_text('[alerts.m]\nmatch = "a"\nnotify = "slak://s3cret"')
    said = cli("check", config, status=2).stderr
    assert "[alerts.m] notify slak: Apprise does not take this address" in said
    assert "s3cret" not in said
    code = "import runpy, sys; sys.modules['apprise'] = None; runpy.run_module('farpam', run_name='__main__')"
    ran = subprocess.run([sys.executable, "-c", code, "check", config], capture_output=True, text=True)
    assert "pip install '.[notify]'" in ran.stderr
