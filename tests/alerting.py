"""What the tests of alerts share: a receiver of webhooks, and events of a moment ago."""

import json
import time
from contextlib import closing
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest

import farpam
from daemons import PATIENCE, until
from farpam.client import connect
from farpam_storage.state import State

HOUR, DAY = 3600, 86_400
began = time.time()


class Receiver(ThreadingHTTPServer):
    """Notes each post, and answers as `script` says or else with 200.

    An answer is a status, a status with a Retry-After, "hang" or "dribble".
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts, self.script, self.closing = [], [], Event()

    def bodies(self, path="/hook"):
        return [body for at, _, body in self.posts if at == path]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script = self.server.script
        answer = "hang" if self.path == "/slow" else script.pop(0) if script else 200
        self.server.posts.append((self.path, self.headers, body))
        if answer == "hang":
            self.server.closing.wait(PATIENCE)
        elif answer == "dribble":
            while not self.server.closing.wait(0.02):
                try:
                    self.wfile.write(b"H")
                except OSError:
                    break
        else:
            status, retry_after = answer if isinstance(answer, tuple) else (answer, None)
            self.send_response(status)
            if retry_after:
                self.send_header("Retry-After", retry_after)
            self.send_header("Location", f"{self.server.url}/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def clock_stands_still(monkeypatch):
    """The events of a test keep their distances however slowly it runs. Gives the time of `ago(0)`."""
    monkeypatch.setitem(globals(), "began", time.time())
    return began


def ago(seconds):
    return datetime.fromtimestamp(began - seconds, UTC).isoformat()


def now():
    return datetime.now(UTC).isoformat()


def cascade(entity, labels, start=60):
    return [(entity, label, ago(start - step)) for step, label in enumerate(labels)]


def start(site, toml):
    site.config.write_text(toml)
    return site.start("--config", site.config)


def raised(site, least, **filters):
    """The alerts, once there are so many."""
    until(lambda: len(farpam.list_alerts(site.state, **filters)) >= least)
    return farpam.list_alerts(site.state, **filters)


def episodes(site, **filters):
    """The entity, state and repeats of each alert."""
    return [
        (each["entity"], each["state"], each["repeats"]) for each in farpam.list_alerts(site.state, **filters)
    ]


def post(site, body, source=None):
    with closing(connect(State(site.state), PATIENCE)) as link:
        link.request("POST", f"/v1/events?source={source or 'default'}", body, {"Content-Type": "text/csv"})
        assert link.getresponse().status == 200


def entities(found):
    return [alert["entity"] for alert in found]
