"""HTTP clients for a daemon that `daemons.Site` has started."""

import json
import shutil
import socket
import ssl
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from daemons import HEADER, PATIENCE, lines, until
from farpam.client import socket_path
from farpam_storage.state import State

CSV = {"Content-Type": "text/csv"}


def unix_client(site):
    transport = httpx.HTTPTransport(uds=str(socket_path(State(site.state))))
    return httpx.Client(transport=transport, base_url="http://localhost", timeout=PATIENCE, trust_env=False)


def token(site, right):
    return (site.state / f"{right}.token").read_text().strip()


def tcp_client(site, right=None, **options):
    headers = {"Authorization": f"Bearer {token(site, right)}"} if right else {}
    url = site.status()["url"]
    return httpx.Client(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False, **options)


def tcp_socket(site):
    url = urlsplit(site.status()["url"])
    return socket.create_connection((url.hostname, url.port), PATIENCE)


def make_certificate(folder):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on PATH")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    )
    names = "-subj /CN=farpam -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{command} {names}".split(), cwd=folder, check=True, capture_output=True)
    return ssl.create_default_context(cafile=folder / "cert.pem")


def get(client, path, **parameters):
    response = client.get(path, params=parameters or None)
    assert response.status_code == 200, response.text
    return response.json()


def post(client, rows):
    response = client.post("/v1/events", content=HEADER + lines(rows), headers=CSV)
    assert response.status_code == 200, response.text
    return response.json()


def metrics(client):
    """Each figure by its name and the values of its labels, which are in alphabetical order."""
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return {(each.name, *each.labels.values()): each.value for each in samples}


def mined(client):
    """The status, once all that is stored is in a snapshot."""
    return until(lambda: (status := get(client, "/v1/status"))["up_to_date"] and status)


def sent_events(response):
    """The name, id and data of each server-sent event."""
    fields = {}
    for line in response.iter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
            continue
        if "data" in fields:
            yield fields["event"], fields.get("id"), json.loads(fields["data"])
        fields = {}
