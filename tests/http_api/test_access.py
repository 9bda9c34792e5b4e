"""Who can reach the daemon, and what a client can make it spend."""

import re
import socket
import stat
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx
import pytest

from clients import (
    CSV,
    get,
    make_certificate,
    metrics,
    mined,
    post,
    tcp_client,
    tcp_socket,
    token,
    unix_client,
)
from daemons import HEADER, Site, until
from farpam import FarpamError, OptionError
from farpam.client import ask_daemon, connect
from farpam.service.http import limits
from farpam.service.http.routes import ROUTES
from farpam.service.web_options import WebOptions
from farpam_storage.state import State

pytestmark = pytest.mark.unchecked

GET_PATHS = [route.path for route in ROUTES if "GET" in route.methods]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("access")) as made:
        # Long labels make a page of patterns far larger than a socket's buffers.
        made.append(
            [(entity, label * 500, time) for entity in "xy" for time, label in enumerate("abcdefghijkl")]
        )
        made.start("--listen", 0, "--client-timeout", "2s", "--min-count", 2).settled()
        yield made


def sockets_of(pid):
    """The inodes of a process's sockets."""
    links = []
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            links.append(str(descriptor.readlink()))
    return {link[8:-1] for link in links if link.startswith("socket:")}


def network_sockets_of(pid):
    tables = [Path(f"/proc/{pid}/net/{kind}") for kind in ("tcp", "tcp6", "udp", "udp6")]
    rows = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:]]
    return {row[9] for row in rows} & sockets_of(pid)


def test_by_default_there_is_only_a_private_socket_however_deep_the_folder(tmp_path, cli):
    with Site(tmp_path / ("deep" * 20) / ("deeper" * 20)) as deep:
        deep.start()
        path = deep.state / "farpam.sock"
        assert path.stat().st_mode == stat.S_IFSOCK | 0o600
        assert stat.S_IMODE(deep.state.stat().st_mode) == 0o700
        assert not network_sockets_of(deep.process.pid)
        with closing(connect(State(deep.state))) as connection:
            connection.request("GET", "/v1/patterns")
            assert b'"no_snapshot"' in connection.getresponse().read()
        assert "--listen" in cli("dashboard", "--state", deep.state, status=1).stderr

        assert deep.stop() == 0
        assert not path.exists()
        assert "no daemon is running" in cli("dashboard", "--state", deep.state, status=1).stderr


def test_tcp_needs_the_right_token(running):
    assert network_sockets_of(running.process.pid)
    with tcp_client(running) as nobody, tcp_client(running, "read") as reader:
        wrong = ["Bearer", "Bearer " + "0" * 48, f"Basic {token(running, 'read')}", "Bearer é".encode()]
        for path in [*GET_PATHS, "/v1/events", "/elsewhere", "/static"]:
            for headers in [{}, *({"Authorization": each} for each in wrong)]:
                response = nobody.get(path, headers=headers)
                assert (response.status_code, response.json()["kind"]) == (401, "token"), path
                assert response.headers["WWW-Authenticate"].startswith("Bearer")
        assert nobody.post("/v1/events", content=HEADER + "z,a,1", headers=CSV).status_code == 401
        assert reader.post("/v1/events", content=HEADER + "z,a,1", headers=CSV).status_code == 403
        assert get(reader, "/v1/status")["events"] == 24
    with tcp_client(running, "write") as writer:
        assert {writer.get(path).status_code for path in GET_PATHS} == {403}
        assert post(writer, [("x", "a" * 500, 0)])["duplicates"] == 1


def test_tokens_are_private_and_never_logged(running, cli):
    link = cli("dashboard", "--state", running.state).stdout
    assert link == f"{running.status()['url']}/#token={token(running, 'read')}\n"
    for right in ("read", "write"):
        assert stat.S_IMODE((running.state / f"{right}.token").stat().st_mode) == 0o600
        assert token(running, right) not in running.log() + str(running.status())


def test_only_the_dashboards_own_files_need_no_token(running):
    with tcp_client(running) as nobody:
        page = nobody.get("/")
        assert page.status_code == nobody.get("/static/main.js").status_code == 200
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        for path in ("/static/%2e%2e/access.py", "/static/%2e%2e/v1/status", "/static/%00"):
            assert nobody.get(path).status_code == 404


def test_commands_that_write_are_not_on_tcp(running):
    with tcp_client(running, "write") as writer:
        assert writer.post("/admin/forget", json={"entity": "x"}).status_code == 404
    assert running.status()["events"] == 24
    assert ask_daemon(State(running.state), "forget", {"entity": "nobody"})["events"] == 0
    with pytest.raises(OptionError, match="no command 'explode'"):
        ask_daemon(State(running.state), "explode", {})


def read_to_the_end(client):
    parts = []
    with suppress(ConnectionResetError):
        while part := client.recv(1 << 20):
            parts.append(part)
    return b"".join(parts)


def test_slow_clients_hold_nobody_up_and_are_hung_up_on(running):
    def head(line, right, more=""):
        return f"{line} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token(running, right)}\r\n{more}\r\n"

    requests = {
        "silent": "",
        "half a head": "GET /healthz HT",
        "half a second head": head("GET /healthz", "read") + "GET /hea",
        "half a body": head("POST /v1/events", "write", "Content-Type: text/csv\r\nContent-Length: 99\r\n")
        + f"{HEADER}slow,a,1\n",
        "never reads": head("GET /v1/patterns?limit=10000", "read"),
    }
    until(lambda: len(network_sockets_of(running.process.pid)) == 1)
    with ExitStack() as stack:
        slow = {name: stack.enter_context(tcp_socket(running)) for name in requests}
        for name, client in slow.items():
            client.sendall(requests[name].encode())
        with tcp_client(running, "read") as other:
            assert get(other, "/v1/patterns", limit=1)["total"] == 2**12 - 1
        until(lambda: len(network_sockets_of(running.process.pid)) == 1)
        came = {name: read_to_the_end(client) for name, client in slow.items()}

    assert came["silent"] == came["half a head"] == b""
    assert came["half a body"].startswith(b"HTTP/1.1 408")
    assert not came["never reads"].endswith(b"]}\n")
    assert running.status()["events"] == 24


def test_a_page_of_huge_labels_is_refused(site):
    site.append(
        [(entity, label * 5000, time) for entity in "xy" for time, label in enumerate("abcdefghijkl")]
    )
    site.start("--min-count", 2).settled()
    with unix_client(site) as client:
        response = client.get("/v1/patterns?limit=10000")
        assert (response.status_code, response.json()["kind"]) == (422, "limit")
        assert len(get(client, "/v1/patterns", limit=20)["patterns"]) == 20


@pytest.mark.parametrize("packet_bytes", [100, 10_000, 1 << 20])
@pytest.mark.parametrize(
    ("head", "status"),
    [
        (b"GET /" + b"x" * 40_000, b"400"),
        (b"GET /?" + b"x" * 40_000 + b" HTTP/1.1\r\nHost: x\r\n\r\n", b"400"),
        (b"HEAD / HTTP/1.1\r\nHost: x\r\n" + b"A: b\r\n" * 7000 + b"\r\n", b"400"),
        (b"GET / HTTP/1.1\r\nHost:" + b" " * 400_000 + b"x\r\n\r\n", b"400"),
        (b"GET / HTTP/1.0\r\nA: ".ljust(limits.HEAD_BYTES - 3, b"x") + b"\r\n\r\n", b"400"),
        (b"GET / HTTP/1.0\r\nA: ".ljust(limits.HEAD_BYTES - 4, b"x") + b"\r\n\r\n", b"200"),
    ],
    ids=["endless", "query", "headers", "spaces", "a byte over", "at the limit"],
)
def test_the_limit_on_a_head_holds_however_it_is_split(running, head, status, packet_bytes):
    with tcp_socket(running) as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        for start in range(0, len(head), packet_bytes):
            client.sendall(head[start : start + packet_bytes])
        assert read_to_the_end(client).startswith(b"HTTP/1.1 " + status)


@pytest.mark.parametrize(("right", "status"), [("write", b"413"), ("read", b"403")])
def test_a_client_that_sends_a_whole_body_before_it_reads_gets_the_refusal(running, right, status):
    body = b"x" * (limits.BODY_BYTES + 1)
    head = f"POST /v1/events HTTP/1.0\r\nAuthorization: Bearer {token(running, right)}\r\n"
    with tcp_socket(running) as client:
        client.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        assert read_to_the_end(client).startswith(b"HTTP/1.1 " + status)


def test_a_long_head_behind_another_request_is_refused(running):
    short = b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"
    with tcp_socket(running) as client:
        client.sendall(short + short.replace(b"x", b"x" * 40_000))
        assert re.findall(rb"HTTP/1.1 (\d+)", read_to_the_end(client)) == [b"401", b"400"]


def test_connections_and_streams_are_bounded_and_tcp_cannot_lock_out_the_socket(site):
    site.start("--listen", 0, "--client-timeout", "10m")
    url = httpx.URL(site.status()["url"])
    request = f"GET /v1/stream HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token(site, 'read')}\r\n\r\n"
    with ExitStack() as stack:
        clients = [
            stack.enter_context(socket.create_connection((url.host, url.port), 60))
            for _ in range(limits.CONNECTIONS + 1)
        ]
        assert read_to_the_end(clients[-1]) == b""
        statuses = []
        for client in clients[: limits.STREAMS + 1]:
            client.sendall(request.encode())
            statuses.append(client.recv(12)[-3:])
        assert statuses == [b"200"] * limits.STREAMS + [b"429"]
        with unix_client(site) as administrator:
            assert get(administrator, "/healthz") == {"status": "ok"}
            assert metrics(administrator)["farpam_http_dropped_connections_total", "limit"] == 1
        clients[0].close()
        with unix_client(site) as administrator:

            def can_stream():
                with administrator.stream("GET", "/v1/stream") as response:
                    return response.status_code == 200

            until(can_stream)
        assert site.stop() == 0
    assert "error" not in site.log()


@pytest.mark.parametrize("address", ["0.0.0.0:8750", "[::]:8750", "192.0.2.1:8750"])
def test_beyond_loopback_needs_tls(address):
    with pytest.raises(OptionError, match="tls_cert"):
        WebOptions.parse({"listen": address})
    assert str(WebOptions.parse({"listen": address, "tls_cert": "c.pem"}).listen) == address


@pytest.mark.parametrize("address", ["", "65536", "example.org:80", "127.0.0.1", "1.2.3:80", "::1:80", True])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(OptionError, match="listen"):
        WebOptions.parse({"listen": address})


def test_a_reload_renews_the_certificate_and_tokens_and_a_bad_one_changes_nothing(site, cli):
    def reload(toml, outcome):
        n_before = site.log().count(outcome)
        site.reload(toml)
        until(lambda: site.log().count(outcome) > n_before)

    secure = 'listen = 0\ntls_cert = "cert.pem"\ntls_key = "key.pem"\n'
    trusting = make_certificate(site.folder)
    site.config.write_text(secure)
    url = site.start("--config", site.config).status()["url"]
    assert url.startswith("https://127.0.0.1:")
    with tcp_client(site, "write", verify=trusting) as writer:
        assert post(writer, [("x", "a", 1)])["new"] == 1
        with pytest.raises(httpx.TransportError):
            writer.get(url.replace("https", "http"))

    old_token, write_token = token(site, "read"), token(site, "write")
    (site.state / "read.token").unlink()
    trusting = make_certificate(site.folder)
    reload(secure, "reloaded the configuration")
    assert token(site, "write") == write_token
    with tcp_client(site, "read", verify=trusting) as reader:
        assert mined(reader)["url"] == url
        assert reader.get("/healthz", headers={"Authorization": f"Bearer {old_token}"}).status_code == 401

        with socket.create_server(("127.0.0.1", 0)) as taken:
            reload(f"listen = {taken.getsockname()[1]}\n", "Address already in use")
        reload(secure.replace("key.pem", "cert.pem"), "unencrypted key")
        assert (
            "unencrypted key" in cli("check", "--config", site.config, "--state", site.state, status=2).stderr
        )
        assert get(reader, "/healthz") == {"status": "degraded", "trouble": ["configuration"]}

    reload("", "reloaded the configuration")
    assert not network_sockets_of(site.process.pid)


def test_check_refuses_the_tokens_that_a_start_would(site, cli):
    site.config.write_text("listen = 0\n")
    site.state.mkdir(0o700)
    (site.state / "write.token").write_text("x" * 20)
    for text, cause in [("short", "20 or more"), ("x" * 20, "the same")]:
        (site.state / "read.token").write_text(text)
        assert cause in cli("check", "--config", site.config, "--state", site.state, status=1).stderr


def test_a_port_that_is_taken_stops_the_start(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        site.start("--listen", taken.getsockname()[1], wait=False)
        assert site.process.wait(120) == 1
    assert "cannot listen on 127.0.0.1" in site.log()
    assert "Traceback" not in site.log()
    with pytest.raises(FarpamError, match="no daemon"):
        connect(State(site.state))
