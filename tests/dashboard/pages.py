"""A page in a real browser on a real daemon, and what tests do with it."""

import re
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from playwright.sync_api import expect

from clients import mined, token, unix_client
from daemons import PATIENCE

MARKUP = "<img src=x onerror=alert(1)>{a|b}"
ENTITY = "<b>pump</b>"
START = datetime(2026, 1, 1, 6, tzinfo=UTC)
VIEWS = [
    "overview",
    "alerts",
    "anomalies",
    "predictions",
    "entities",
    "patterns",
    "leads",
    "alarms",
    "rejects",
]

expect.set_options(timeout=1000 * PATIENCE)


@contextmanager
def checked_page(browser, site, base=None, **settings):
    """It fails the test on any script error, breach of the page's policy, or request outside `base`."""
    base = base or f"{site.status()['url']}/"
    faults = []

    def note_error(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def note_request(request):
        if not request.url.startswith(base) or token(site, "read") in request.url.partition("#")[0]:
            faults.append(request.url)

    with browser.new_context(viewport={"width": 1280, "height": 800}, **settings) as context:
        context.set_default_timeout(1000 * PATIENCE)
        page = context.new_page()
        page.on("console", note_error)
        page.on("request", note_request)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.base = base
        page.link = f"{base}#token={token(site, 'read')}"
        yield page
    assert not faults


def visit(page, view, **place):
    """Signs in, if need be, and goes there."""
    if not page.url.startswith(page.base):
        page.goto(page.link)
    page.goto(f"{page.base}#{view}?{urlencode(place)}")
    expect(page.locator(f"#tab-{'entities' if view == 'entity' else view}")).to_have_attribute(
        "aria-current", "page"
    )


def settle(page):
    """Waits until each card has its answer."""
    expect(page.locator(".card:visible").first).to_be_visible()
    expect(page.locator(".card[aria-busy]:visible")).to_have_count(0)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def tile(page, name):
    return page.locator(".tile", has=page.get_by_text(name, exact=True)).locator("strong")


def tab(page, title):
    return page.get_by_role("navigation").get_by_role("link", name=re.compile(f"^{title}"))


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path().read_text()


def send(site, rows, **parameters):
    """Posts rows of entity, label and time, and waits until they are mined."""
    with unix_client(site) as client:
        rows = [{"entity": entity, "event": label, "time": str(time)} for entity, label, time in rows]
        client.post("/v1/events", json=rows, params=parameters).raise_for_status()
        mined(client)


def ago(**duration):
    return datetime.now(UTC) - timedelta(**duration)


def history(days=range(60), entity=ENTITY):
    """A cascade on each day, and two labels that are hours apart."""
    for day in days:
        for label, seconds in [("Leak", 0), (MARKUP, 60), ("trip", 180), ("door", 9000), ("lamp", 19000)]:
            yield entity, label, START + timedelta(days=day, seconds=seconds)
