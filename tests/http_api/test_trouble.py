"""Refused posts and other trouble show in the status, /healthz and /metrics, and quote nothing."""

import time
from datetime import UTC, datetime
from socket import create_server

import pytest

from clients import CSV, get, metrics, post, tcp_client, unix_client
from daemons import HEADER, Site, until
from farpam.service.http import limits
from farpam.service.http.refusals import PostSender, RefusalCause, RefusedPosts
from faults import files_limited

pytestmark = pytest.mark.unchecked

GOOD = [("pump", "leak", "2026-03-02 06:00")]
SECRET = HEADER + "secret,secret,2026-03-02 06:00\n"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("trouble")) as made:
        made.append(GOOD)
        made.config.write_text("listen = 0\n")
        yield made.start("--config", made.config)


@pytest.mark.parametrize(
    ("path", "headers", "body", "status", "cause"),
    [
        ("/v1/events", {}, "secret,secrets\n1,2\n", 400, "the body cannot be read"),
        ("/v1/events?secret=1", {}, SECRET, 400, "a parameter is wrong"),
        ("/v1/events", {"Cookie": "secret" * 7000}, SECRET, 400, "too long"),
        ("/v1/events", {"Authorization": "Bearer secret"}, SECRET, 401, "token"),
        ("/v1/events?source=secret", {}, SECRET, 404, "`source`"),
        ("/secret", {}, SECRET, 404, "path"),
        ("/", {}, SECRET, 405, "path"),
        ("/v1/events", {}, HEADER + "secret,a,5\n", 409, "times are of the wrong kind"),
        ("/v1/events", {}, SECRET + "\n" * limits.BODY_BYTES, 413, "too large"),
        ("/v1/events", {"Content-Type": "text/secret"}, SECRET, 415, "type"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refused_post_shows_beside_a_healthy_sender(running, cli, path, headers, body, status, cause):
    with tcp_client(running, "write") as writer, unix_client(running) as client:
        n_reloads = running.log().count("reloaded")
        running.reload("listen = 0\n")
        until(lambda: running.log().count("reloaded") > n_reloads)
        assert get(client, "/healthz") == {"status": "ok"}
        refusal = writer.post(path, content=body, headers=CSV | headers)
        post(client, GOOD)

        assert refusal.status_code == status
        assert get(client, "/healthz") == {"status": "degraded", "trouble": ["posts"]}
        figures = metrics(client)

    error = refusal.json()
    (problem,) = running.status()["problems"]
    assert f"refused with {status}" in problem
    assert cause in problem
    assert problem in running.log()
    assert error["error"] in cli("status", "--state", running.state).stdout
    counted = [
        n
        for key, n in figures.items()
        if key[:3] == ("farpam_refused_posts_total", str(status), error["kind"])
    ]
    assert counted == [1]
    assert figures["farpam_trouble", "posts"] == 1
    assert figures["farpam_trouble", "import"] == 0
    assert "secret" not in running.log() + str(figures)


def test_times_of_the_other_kind_are_rejects_beside_one_that_fits_the_store(running):
    with unix_client(running) as client:
        reply = post(client, [("x", "a", 1), ("x", "a", 2), ("x", "a", "2026-03-02"), ("x", "a", 3)])
    assert (reply["new"], reply["rejected"]) == (1, 3)


def test_a_request_without_its_token_is_counted_and_is_no_problem_unless_it_posts_rows(running):
    with (
        tcp_client(running) as nobody,
        tcp_client(running, "write") as writer,
        unix_client(running) as client,
    ):
        refused = [row["count"] for row in running.status()["refused_posts"]]
        nobody.get("/v1/patterns")
        nobody.post("/elsewhere")
        writer.get("/metrics")
        figures = metrics(client)
    for code, route in [("401", "/v1/patterns"), ("401", "other"), ("403", "/metrics")]:
        assert figures["farpam_http_requests_total", code, route] == 1
    assert [row["count"] for row in running.status()["refused_posts"]] == refused


def test_a_refusal_lasts_an_hour_or_a_minute_once_its_own_sender_succeeds():
    refusals = RefusedPosts()
    mended, rare, healthy = (PostSender("127.0.0.1", agent, None) for agent in ("mended", "rare", "healthy"))

    def causes_after(seconds):
        refusals.clear_old_problems(time.monotonic() + seconds)
        return [problem.text.rpartition(": ")[2] for problem in refusals.problems() if problem.text]

    refusals.note_refused(RefusalCause("default", 401, "token"), mended, "")
    refusals.note_refused(RefusalCause("default", 413, "request"), rare, "")
    refusals.note_stored(mended)
    refusals.note_stored(healthy)
    assert causes_after(0) == ["the token is missing or wrong", "the body is too large"]
    assert causes_after(61) == causes_after(3000) == ["the body is too large"]
    assert causes_after(3601) == []
    assert [row["count"] for row in refusals.listed()] == [1, 1]


def test_a_full_disk_shows_until_a_post_is_stored_and_forget_drops_the_errors(site, cli):
    site.start()
    with unix_client(site) as client:
        with files_limited(site.process.pid, 8192):
            assert client.post("/v1/events", content=SECRET, headers=CSV).status_code == 503
            assert any("refused with 503: the disk is full" in each for each in site.status()["problems"])
        post(client, GOOD)
        until(lambda: get(client, "/healthz") == {"status": "ok"})

        client.post("/v1/events", content="Ann,fell\n", headers=CSV)
    assert "Ann" in str(site.status())
    cli("forget", "--state", site.state, "--entity", "Ann")
    assert "Ann" not in str(site.status())


def test_held_files_and_waiting_alerts_show(site, cli):
    with create_server(("127.0.0.1", 0)) as silent:
        webhook = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        site.config.write_text(f'[alerts.leaks]\nmatch = "leak"\nwindow = "1m"\nwebhook = "{webhook}"\n')
        held = site.append("who,what\n1,2\n")
        site.start("--config", site.config)
        with unix_client(site) as client:
            until(lambda: get(client, "/healthz") == {"status": "degraded", "trouble": ["unread_files"]})
            held.unlink()
            until(lambda: get(client, "/healthz") == {"status": "ok"})

            post(client, [(entity, "leak", datetime.now(UTC)) for entity in "xy"])
            until(lambda: metrics(client).get(("farpam_alert_pending", "leaks")) == 2)
            figures = metrics(client)
        site.kill()
    assert figures["farpam_alerts_pending",] == 2
    assert figures["farpam_alerts_failed",] == figures["farpam_alert_failed", "leaks"] == 0
    assert "2 waiting to be sent, 0 given up" in cli("status", "--state", site.state).stdout
