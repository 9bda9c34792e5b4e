"""Reaching the dashboard: the token, TLS, and a reverse proxy."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from clients import make_certificate, token
from daemons import PATIENCE, until
from dashboard.pages import ENTITY, VIEWS, ago, card, checked_page, downloaded, history, send, settle, visit

pytestmark = pytest.mark.unchecked

CONFIGURATION = 'listen = 0\ninterval = 0\nwindow = "10m"\nperiod = "1d"\n'
ALERT = '[alerts.any]\nmatch = "burst"\n'
#: Its `location` is the one in docs/dashboard.md.
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate cert.pem;
        ssl_certificate_key key.pem;
        location /plant/farpam/ {{ proxy_pass {url}/; }}
    }}
}}
"""


@contextmanager
def proxy_for(site):
    """Gives the address under which nginx serves the daemon, with TLS."""
    if not (nginx := shutil.which("nginx")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("nginx is not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    (site.folder / "nginx.conf").write_text(NGINX.format(port=port, url=site.status()["url"]))
    process = subprocess.Popen([nginx, "-p", site.folder, "-c", "nginx.conf", "-e", "stderr"])
    try:
        until(lambda: process.poll() is not None or (site.folder / "nginx.pid").exists())
        assert process.poll() is None
        yield f"https://127.0.0.1:{port}/plant/farpam/"
    finally:
        process.terminate()
        process.wait(PATIENCE)


def use_everything(page, site):
    send(site, history())
    for view in [*VIEWS, "entity"]:
        visit(page, view, entity=ENTITY)
        settle(page)
        expect(page.locator("main")).not_to_contain_text("cannot be shown")
    visit(page, "patterns")
    expect(card(page, "Witnesses")).to_contain_text("60 of 60 records")
    assert downloaded(page, "CSV").startswith("pattern,count")
    assert "300 events" in downloaded(page, "Download the report")
    send(site, [("new", "burst", ago())])
    expect(page.locator(".toast")).to_contain_text("new: burst")

    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Link or read token").fill(page.link)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Healthy")
    site.kill()
    expect(page.get_by_role("status")).to_have_text("Offline")
    visit(page, "entities")
    expect(card(page, "Entities")).to_contain_text("The daemon does not answer")


def test_it_works_over_tls(browser, site):
    make_certificate(site.folder)
    site.config.write_text(f'{CONFIGURATION}tls_cert = "cert.pem"\ntls_key = "key.pem"\n{ALERT}')
    site.start("--config", site.config)
    with checked_page(browser, site, ignore_https_errors=True) as page:
        assert page.base.startswith("https://")
        use_everything(page, site)


def test_it_works_behind_a_reverse_proxy_under_a_path(browser, site):
    make_certificate(site.folder)
    site.config.write_text(CONFIGURATION + ALERT)
    site.start("--config", site.config)
    with proxy_for(site) as base, checked_page(browser, site, base, ignore_https_errors=True) as page:
        use_everything(page, site)


def test_it_takes_only_the_read_token_and_asks_again_when_that_is_replaced(start, site):
    page = start()
    page.goto(page.base)
    for which, outcome in [("write", "That is not the read token"), ("read", "Nothing is stored yet")]:
        page.get_by_label("Link or read token").fill(token(site, which))
        page.get_by_role("button", name="Open").click()
        expect(page.locator("main")).to_contain_text(outcome)
    expect(page.get_by_label("Job")).to_be_hidden()

    (site.state / "read.token").write_text("another" * 4)
    site.reload(site.config.read_text())
    expect(page.get_by_role("status")).to_have_text("Signed out")
    expect(page.locator("main")).not_to_contain_text(str(site.inbox))
