"""Passwords and TLS, with a real broker."""

import shutil
import subprocess

import pytest

from brokers import HOST, free_port, until_subscribed
from daemons import until
from mqtt.plants import BARE, labels, reload, source, start, until_problem, until_stored

pytestmark = pytest.mark.unchecked


def make_certificate(folder, name, *options):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on PATH")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    files = f"-keyout {name}.key -out {name}.pem -subj /CN={name}"
    subprocess.run([*f"{command} {files}".split(), *options], cwd=folder, check=True, capture_output=True)


def test_a_wrong_password_is_a_problem_until_the_file_is_mended(site, broker):
    passwords = broker.folder / "passwords"
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "ann", "right horse"], check=True)
    broker.stop()
    broker.start(f"password_file {passwords}")
    (site.folder / "secret").write_text("wrong horse\n")
    start(site, source(broker.address, BARE + '\nusername = "ann"\npassword_file = "secret"'))
    until_problem(site, "the broker refused the login (not authorized)")
    assert site.status()["trouble"] == ["mqtt"]
    shown = str(site.status())

    (site.folder / "secret").write_text("right horse\n")
    until_subscribed(site)
    assert site.status()["problems"] == []
    assert "horse" not in shown + site.log() + (site.state / "config.json").read_text()


def test_tls_checks_both_sides(site, broker):
    folder = site.folder
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key"]
    make_certificate(folder, "ca")
    make_certificate(folder, "server", *signed, "-addext", f"subjectAltName=IP:{HOST}")
    make_certificate(folder, "client", *signed)
    port = free_port()
    broker.stop()
    files = [f"cafile {folder}/ca.pem", f"certfile {folder}/server.pem", f"keyfile {folder}/server.key"]
    broker.start(f"listener {port} {HOST}", *files, "require_certificate true")

    address = f"mqtts://{HOST}:{port}"
    trusting = BARE + '\nca_file = "ca.pem"'
    complete = trusting + '\nclient_cert = "client.pem"\nclient_key = "client.key"'
    wrong = {
        "untrusting": (address, BARE, "the broker's certificate is not trusted"),
        "misnamed": (f"mqtts://localhost:{port}", complete, "the broker's certificate is for another host"),
        "nameless": (address, trusting, "client_cert"),
        "plain": (f"mqtt://{HOST}:{port}", BARE, "mqtts://"),
        "misplaced": (f"mqtts://{HOST}:{broker.port}", complete, "the broker"),
    }
    start(site, "".join(source(at, options, name=name) for name, (at, options, _) in wrong.items()))

    def is_told(name, words):
        return any(f"source {name}: " in each and words in each for each in site.status()["problems"])

    until(lambda: all(is_told(name, words) for name, (_, _, words) in wrong.items()))
    shown = str(site.status()) + site.log()
    assert HOST not in shown and "localhost" not in shown

    reload(site, source(address, complete))
    until_subscribed(site)
    broker.publish_all([("plant/saw", "jam")] * 500)
    until_stored(site, 500)
    assert set(labels(site)) == {"jam"}
    assert site.status()["problems"] == []

    site.stop()
    site.config.write_text(source(address, complete.replace('ca_file = "ca.pem"', "")))
    site.start("--config", site.config, env={"SSL_CERT_FILE": str(folder / "ca.pem")})  # as the system's
    until_subscribed(site)
