"""The options of an MQTT source, and what `farpam check` says of them."""

import select
import socket

import pytest

from farpam.service.config import load_config
from farpam.service.sources import mqtt
from farpam.service.sources._mqtt_options import BrokerAddress, MqttOptions
from mqtt.plants import source

pytestmark = pytest.mark.unchecked

PLAIN = 'mqtt = "mqtt://127.0.0.1:1"\ntopics = "a/#"\n'
TLS = PLAIN.replace("mqtt://", "mqtts://")


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('mqtt = "mqtt://ann:hunter2@127.0.0.1"\ntopics = "a"', "give `username` and `password_file`"),
        ('mqtt = "ws://hunter2:80"\ntopics = "a"', "must be like mqtt://HOST:1883"),
        ('mqtt = ["mqtt://hunter2"]\ntopics = "a"', "must be like"),
        ('mqtt = "mqtt://hunter2:65536"\ntopics = "a"', "must be like"),
        ('mqtt = "mqtt://127.0.0.1"', "give `topics`"),
        ('topics = "a"', "give `mqtt`"),
        ('mqtt = "mqtt://127.0.0.1"\ntopics = "a/#/b"', "whole last level"),
        ('mqtt = "mqtt://127.0.0.1"\ntopics = "a+"', "whole level"),
        (PLAIN + 'password_file = "secret"', "needs `username`"),
        (PLAIN + 'username = "a"\npassword_file = "absent"', "absent': No such file"),
        (PLAIN + 'username = "a"\npassword_file = "secret"', "one line"),
        (PLAIN + 'ca_file = "secret"', "mqtts://"),
        (TLS + 'ca_file = "secret"', "holds no certificate"),
        (TLS + 'ca_file = "absent"', "No such file"),
        (TLS + 'client_cert = "secret"', "`client_cert` and `client_key` must be a certificate"),
        (PLAIN + "mqtt_version = 4", "5 or 3.1.1"),
        (PLAIN + 'entity = "@topic0"', "the levels are @topic1"),
        (PLAIN + 'entity = "@file"', "a message has no @file"),
        (PLAIN + 'signal = "@topic3"', "give that level as `event`"),
        (PLAIN + 'signal = "@topic3"\nvalue = "value"', "`event` names the signal"),
        (f'{PLAIN}client_id = "x"\n[sources.b]\n{PLAIN}client_id = "x"', "another source has this"),
    ],
)
def test_a_mistake_is_explained_and_no_secret_is_quoted(site, cli, table, said):
    (site.folder / "secret").write_text("hunter2\nhunter2\n")
    site.config.write_text(f'state = "st"\n[sources.a]\n{table}')
    refusal = cli("check", site.config, status=2).stderr
    assert said.replace("`", "") in refusal.replace("`", "")
    assert "[sources." in refusal
    assert "hunter2" not in refusal


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("mqtt://a.b", "mqtt://a.b:1883"),
        ("mqtts://a/", "mqtts://a:8883"),
        ("mqtt://[::1]:7", "mqtt://[::1]:7"),
    ],
)
def test_an_address_has_the_usual_port(written, meant):
    assert str(BrokerAddress.parse(written)) == meant


def test_paths_start_at_the_folder_of_the_configuration(site):
    site.config.write_text(f'[sources.a]\n{TLS}ca_file = "certs/ca.pem"')
    tables = load_config(site.config, {"window": "1m"}).source_tables(MqttOptions)
    assert tables["a"].ca_file == str(site.folder / "certs/ca.pem")


def test_without_paho_it_says_what_to_install(site, cli, monkeypatch):
    monkeypatch.setattr(mqtt, "find_spec", lambda name: None)
    site.config.write_text(f"[sources.a]\n{PLAIN}")
    assert 'pip install ".[mqtt]"' in cli("check", site.config, status=2).stderr


def test_a_password_without_tls_is_warned_of(site, cli):
    (site.folder / "secret").write_text("hunter2\n")
    site.config.write_text(source("mqtt://broker.invalid", 'username = "a"\npassword_file = "secret"'))
    assert "the password is not encrypted" in cli("check", site.config).stderr


def test_neither_a_check_nor_a_single_run_connects(site, cli):
    with socket.create_server(("127.0.0.1", 0)) as server:
        site.config.write_text(source(f"mqtt://127.0.0.1:{server.getsockname()[1]}", options=""))
        said = cli("check", site.config).stdout
        assert "events arrive over HTTP and MQTT only" in said
        assert "@arrival" in said
        assert "MQTT is not read" in site.once("--config", site.config)
        assert select.select([server], [], [], 0)[0] == []
