"""Keeping the user's place: through reloads, paging, pauses and outages."""

import csv
import re
from itertools import combinations

import pytest
from playwright.sync_api import expect

import farpam
from daemons import until
from dashboard.pages import ago, card, downloaded, history, send, settle, tab, visit

pytestmark = pytest.mark.unchecked

JOBS = """
window = "10m"
period = "1d"
[jobs.default]
[jobs.pairs]
max_length = 2
"""
PAIRS = "min_count = 2\nmax_length = 2\nties = 'strict'\n"


def in_a_row(entities, n_labels):
    """Each pair of the labels is a pattern."""
    return [(entity, f"L{number:03}", number) for entity in entities for number in range(n_labels)]


def test_a_reload_back_and_signing_in_lead_to_the_same_place(start, site):
    page = start(JOBS)
    send(site, history())
    visit(page, "patterns")
    page.get_by_label("Job").select_option("pairs")
    page.get_by_label("Order").select_option("count")
    page.get_by_role("searchbox").fill("-> trip")
    expect(page.locator(".row")).to_have_count(2)
    page.locator(".row", has_text="Leak").click()
    card(page, "Witnesses").get_by_role("button", name="Next").click()

    def assert_same_place():
        expect(page.get_by_label("Job")).to_have_value("pairs")
        expect(page.get_by_label("Order")).to_have_value("count")
        expect(page.get_by_role("searchbox")).to_have_value("-> trip")
        expect(page.locator(".row")).to_have_count(2)
        expect(page.locator(".row[aria-current] .chain")).to_have_text("Leak -> trip")
        expect(card(page, "Witnesses").locator(".chain")).to_have_text("Leak -> trip")
        expect(card(page, "Witnesses")).to_contain_text("9\N{EN DASH}16 of 60")

    assert_same_place()
    address = page.url
    page.reload()
    assert_same_place()
    tab(page, "Alerts").click()
    expect(page.get_by_label("Job")).to_have_value("pairs")
    page.go_back()
    assert_same_place()

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("status")).to_have_text("Signed out")
    assert page.evaluate("sessionStorage.length") == 0
    page.goto(address)
    page.get_by_label("Link or read token").fill(f" {page.link} ")
    page.keyboard.press("Enter")
    assert_same_place()


def test_paging_starts_at_the_top_keeps_the_focus_and_follows_a_shrinking_list(start, site, cli):
    page = start(PAIRS)
    send(site, in_a_row("xy", 12) + in_a_row("z", 9))
    visit(page, "patterns", sort="count")
    patterns = card(page, "Patterns")
    rows = patterns.locator(".row")
    following = patterns.get_by_role("button", name="Next")
    expect(patterns).to_contain_text("of 66")
    following.focus()
    for first in (26, 51):
        rows.last.scroll_into_view_if_needed()
        expect(rows.first).not_to_be_in_viewport()
        page.keyboard.press("Enter")
        expect(patterns.locator(".pager")).to_contain_text(f"{first}\N{EN DASH}")
        expect(rows.first).to_be_in_viewport()
        expect(following).to_be_focused()

    cli("forget", "--state", site.state, "--entity", "x")
    expect(patterns.locator(".pager")).to_contain_text("26\N{EN DASH}36 of 36")
    rows.last.scroll_into_view_if_needed()
    page.get_by_role("searchbox").fill("L00")
    expect(patterns.locator(".pager")).to_contain_text("1\N{EN DASH}25 of 36")
    expect(rows.first).to_be_in_viewport()

    send(site, in_a_row(map(str, range(120)), 1))
    tab(page, "Entities").click()
    card(page, "Entities").get_by_role("button", name="Next").click()  # which scrolls the page itself
    expect(card(page, "Entities").locator(".entity").first).to_have_text("50")
    expect(card(page, "Entities").locator(".entity").first).to_be_in_viewport()


def test_back_a_reload_and_new_rows_keep_the_scroll_and_the_focus(start, site):
    page = start('[alerts.any]\nmatch = "trip"\n[alerts.grave]\nmatch = "fire"\nseverity = "critical"\n')
    send(site, [("first", "fire", ago()), *((f"m{number}", "trip", ago()) for number in range(40))])
    visit(page, "entities")
    last = card(page, "Entities").get_by_role("link", name="m39")
    last.scroll_into_view_if_needed()
    page.wait_for_function("() => history.state?.top > 0")
    page.reload()
    expect(last).to_be_in_viewport()
    last.click()
    settle(page)
    page.go_back()
    expect(last).to_be_in_viewport()

    tab(page, "Alerts").click()
    rows = card(page, "Alerts").locator("tbody tr")
    expect(rows).to_have_count(41)
    link = rows.filter(has_text="m7").get_by_role("link", name="any")
    link.focus()
    send(site, [("late", "trip", ago())])
    expect(rows).to_have_count(42)
    expect(link).to_be_focused()
    page.keyboard.press("Enter")
    expect(card(page, "Alert")).to_be_in_viewport()
    card(page, "Alert").get_by_role("button", name="Close").click()
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()

    tab(page, "Overview").click()
    expect(card(page, "Firing alerts").locator("tbody tr").first).to_contain_text("grave critical")


def test_the_csv_is_all_of_the_list_that_is_shown_even_once_its_snapshot_is_gone(start, site):
    page = start(PAIRS)
    send(site, in_a_row("xy", 143))
    visit(page, "patterns", sort="count")
    expect(card(page, "Patterns")).to_contain_text("of 10,153")

    def saved():
        return {row["pattern"]: row["count"] for row in csv.DictReader(downloaded(page, "CSV").splitlines())}

    expected = {f"L{first:03} -> L{then:03}": "2" for first, then in combinations(range(143), 2)}
    assert saved() == expected
    with page.expect_response(re.compile("format=csv")):
        page.get_by_role("button", name="Pause").click()
    shown = farpam.list_snapshots(site.state)[-1]["id"]
    send(site, in_a_row("z", 143))
    (site.state / "snapshots" / "default" / f"{shown:010}.snapshot").unlink()  # as thinning does in time
    assert saved() == expected
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".row").first).to_contain_text("3 records")
    assert set(saved().values()) == {"3"}


def test_a_pause_holds_the_view_still_while_a_webhook_fails(start, site, receiver):
    receiver.script[:] = [500] * 100
    page = start(f'[alerts.any]\nmatch = "trip"\nwebhook = "{receiver.url}/hook"\n')
    send(site, [("first", "trip", ago())])
    visit(page, "alerts")
    expect(card(page, "Alerts")).to_contain_text("failed")
    page.get_by_role("button", name="Pause").click()
    held = page.locator("main").inner_text()
    n_posts = len(receiver.posts)
    send(site, [("second", "trip", ago())])
    expect(page.locator(".toast")).to_contain_text("second")
    until(lambda: len(receiver.posts) > n_posts)
    for _ in range(2):
        with page.expect_response(re.compile("/v1/status")):
            pass
    assert page.locator("main").inner_text() == held
    page.get_by_role("button", name="Resume").click()
    expect(card(page, "Alerts").locator("tbody tr")).to_have_count(2)


def test_it_stays_offline_until_the_daemon_is_back_and_follows_a_new_zone(start, site):
    page = start(JOBS)
    send(site, history())
    visit(page, "patterns")
    expect(card(page, "Witnesses")).to_contain_text("2026-03-01 06:00:00")
    site.reload(f'listen = 0\ntimezone = "Asia/Kolkata"\n{JOBS}')
    expect(card(page, "Witnesses")).to_contain_text("2026-03-01 11:30:00")
    expect(page.locator("footer")).to_have_text("Times are in Asia/Kolkata.")

    site.kill()
    expect(page.get_by_role("status")).to_have_text("Offline")
    page.get_by_label("Job").select_option("pairs")
    expect(card(page, "Patterns")).to_contain_text("The daemon does not answer")
    assert page.get_by_role("status").inner_text() == "Offline"
    expect(card(page, "Witnesses")).to_be_hidden()

    site.config.write_text(f'timezone = "America/New_York"\n{JOBS}')
    site.start("--config", site.config, "--listen", page.base.rstrip("/").rpartition(":")[2])
    expect(page.get_by_role("status")).to_have_text("Healthy")
    expect(card(page, "Witnesses")).to_contain_text("2026-03-01 01:00:00")
    settle(page)
    expect(card(page, "Witnesses").locator(".chip")).to_have_count(2)
