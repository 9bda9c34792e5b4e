"""What each view shows, as data arrives."""

import csv
import math
import random
import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

import farpam
from clients import get, unix_client
from daemons import until
from dashboard.pages import (
    ENTITY,
    MARKUP,
    START,
    VIEWS,
    ago,
    card,
    downloaded,
    history,
    send,
    settle,
    tab,
    tile,
    visit,
)

pytestmark = pytest.mark.unchecked

CONFIGURATION = """
window = "10m"
timezone = "UTC-03:30"
uncertainty = "5s"
[jobs.default]
period = "1d"
min_support = 0.2
[jobs.whole]
min_count = 1000
[alerts.tripped]
match = "Leak -> trip"
job = "default"
"""
SENSORS = """
window = "10m"
period = "1d"
[sources.alarms]
files = "a*"
[sources.sensors]
files = "sensors*"
signal = "heat"
[alerts.hot]
limit = "heat > 90"
"""


def test_it_fills_in_live_and_shows_every_view_with_text_as_text(start, site):
    page = start(CONFIGURATION)
    page.goto(page.link)
    expect(card(page, "Now")).to_contain_text(f"Put files into {site.inbox}")
    expect(page.get_by_role("status")).to_have_text("Healthy")
    expect(page.locator("#scope")).to_contain_text(
        "one record for each entity and 1d, for patterns within 10m"
    )
    assert "token" not in page.url
    for view in VIEWS:
        visit(page, view)
        settle(page)
        expect(page.locator("main")).not_to_contain_text("cannot be shown")

    tab(page, "Patterns").click()
    expect(card(page, "Patterns")).to_contain_text(str(site.inbox))
    send(site, history())
    rows = page.locator(".row")
    expect(rows.first.locator(".chip")).to_have_text(["Leak", MARKUP, "trip"])
    witnesses = card(page, "Witnesses")
    expect(witnesses).to_contain_text("60 of 60 records")
    expect(witnesses).to_contain_text("bars show the uncertainty")
    assert [each.get_attribute("data-delay") for each in witnesses.locator(".arrow").all()] == [
        "1 min",
        "2 min",
    ]
    card(page, "Support over time").locator(".bar").nth(3).hover()
    expect(page.locator(".tip")).to_contain_text("100.0%: 7 of 7 records")
    witnesses.locator("circle").nth(1).hover()
    expect(page.locator(".tip")).to_contain_text(f"{ENTITY}{MARKUP}, 2026-03-01 02:31:00between")

    tab(page, "What leads to what").click()
    expect(page.locator(".link")).to_have_count(2)  # the step between explains Leak -> trip
    expect(page.get_by_title(f"trip followed {MARKUP}: 60 of 60")).to_have_text("100% · 2 min")

    tab(page, "Predictions").click()
    send(site, [("new", "Leak", ago(seconds=30))])
    expect(card(page, "Predictions").locator("tr", has_text=re.compile("^newtrip"))).to_be_visible()

    tab(page, "Alerts").click()
    expect(card(page, "Alerts")).to_contain_text("No alerts")
    send(site, [("new", "trip", ago()), (ENTITY, "x", MARKUP)])
    expect(card(page, "Alerts").locator("tbody tr")).to_contain_text("tripped warningnewfiring")

    site.append("<i>,<u>\n1,2\n", "<s>.csv")
    page.get_by_role("link", name="See why").click()
    expect(card(page, "Rejected rows").locator("tbody code").last).to_contain_text(MARKUP)
    expect(card(page, "Files that are not being read")).to_contain_text("<s>.csvheld")
    expect(page.get_by_role("status")).to_have_text("Needs attention")
    for view in [*VIEWS, "entity"]:
        visit(page, view, entity=ENTITY)
        settle(page)
        expect(page.locator("main :is(img, b, u, s)")).to_have_count(0)
        expect(page.locator("main")).not_to_contain_text("cannot be shown")

    visit(page, "patterns", job="whole")
    expect(card(page, "Patterns")).to_contain_text(re.compile("No sequence is frequent yet.*needs a reload"))


def test_the_overview_says_what_is_wrong_now_and_a_new_alert_shows_on_every_view(start, site):
    page = start('window = "10m"\nperiod = "1d"\n[alerts.burst]\nmatch = "burst"\n')
    ticks = [(f"m{n}", "tick", ago(minutes=20 * i + n)) for n in range(3) for i in range(720)]
    leaks = [ago(hours=5 * i + 1) for i in range(45)]
    trips = [("m0", "leak", time) for time in leaks] + [
        ("m0", "trip", time + timedelta(minutes=3)) for time in leaks
    ]
    send(site, ticks + trips)
    page.goto(page.link)
    verdict = card(page, "Now").get_by_role("heading", level=1)
    expect(verdict).to_have_text("Nothing is wrong now")
    expect(card(page, "Likely faults")).to_contain_text("The forecasts are of trip")

    busy = {"kind": "overloaded", "error": "too many queries are waiting"}
    page.route(re.compile("/v1/predict"), lambda route: route.fulfill(status=429, json=busy))
    send(site, [("m0", "tick", ago())])
    expect(verdict).to_contain_text("not every check has an answer")
    expect(card(page, "Likely faults").get_by_text("may be out of date")).to_be_visible()
    page.unroute_all()

    stopped = [("stopped", "tick", ago(minutes=20 * i + 300)) for i in range(700)]
    flood = [("m1", "never seen", ago(seconds=i)) for i in range(20)]
    wrong_clocks = [("m2", "tick", ago(minutes=-15)), ("m2", "tick", ago(days=-4))]  # they must hide nothing
    send(site, [*stopped, *flood, *wrong_clocks, ("m0", "leak", ago())])
    expect(verdict).to_have_text(
        re.compile(r"Needs a look: 1 silent feed, an alarm flood, 1 likely fault, \d anomal")
    )
    expect(card(page, "Likely faults").locator("tbody tr")).to_have_text([re.compile("^m0trip.*leak")])
    expect(card(page, "Silent feeds").get_by_role("link", name="stopped")).to_be_visible()
    expect(card(page, "Anomalies")).to_contain_text("never seen")
    with unix_client(site) as client:
        expect(tile(page, "Anomalies")).to_have_text(str(get(client, "/v1/anomalies")["matching"]))

    page.get_by_role("button", name="Pause").click()
    expect(verdict).to_contain_text("Paused at")
    send(site, [("m2", "burst", ago())])
    for view in VIEWS:
        visit(page, view)
        expect(page.locator(".toast")).to_contain_text("New alert: burstm2: burst")
        expect(tab(page, "Alerts")).to_have_text("Alerts1")
        expect(page).to_have_title(re.compile(r"^\(1\) "))
    page.locator(".toast").get_by_role("link").click()
    expect(card(page, "Alert")).to_contain_text("m2: burst")
    expect(page.locator(".toast")).to_have_count(0)
    tab(page, "Overview").click()
    page.get_by_role("button", name="Resume").click()
    expect(verdict).to_contain_text("1 firing alert")

    site.kill()
    expect(verdict).to_contain_text("Unknown")


def test_the_overview_is_of_all_the_data_whatever_job_and_range_were_chosen(start, site):
    page = start(
        f'{SENSORS}[jobs.default]\nsources = "alarms"\ninclude = "door"\n[jobs.short]\nhorizon = "1s"\n'
    )
    rng = random.Random(0)
    cold = [f"oven,{ago(minutes=600 - i)},{50 + rng.gauss(0, 1) - 30 * (i >= 560):.1f}\n" for i in range(600)]
    site.append("entity,time,heat\n" + "".join(cold), "sensors.csv")
    site.append([*history(), ("m", "lamp", ago(minutes=5))])
    site.append("x,y\n1,2\n", "another.csv")
    site.settled()
    for job in ("default", "short"):
        visit(page, "patterns", job=job, range="between", to="2026-01-05T00:00Z")
        tab(page, "Overview").click()
        settle(page)
        expect(card(page, "Now")).to_contain_text(
            re.compile("Needs a look: 1 abnormal signal.*1 unread file")
        )
        expect(card(page, "Abnormal signals").locator("tbody tr")).to_have_text([re.compile("^ovenheat:low")])
        expect(tile(page, "Alarm rate")).to_have_text(
            str(len(farpam.read(state=site.state, from_time=str(ago(minutes=50)))))
        )
    card(page, "Abnormal signals").get_by_role("link", name="oven").click()
    expect(page.get_by_label("Range of time")).to_have_value("")
    expect(card(page, "Signals").locator(".spell.is-low")).to_have_count(1)
    assert "oven" in downloaded(page, "Download the report")

    visit(page, "entity", entity="Oven")
    expect(card(page, "Last heard")).to_contain_text("Nothing is stored under this name")


def test_an_entity_has_a_page_with_its_signals_events_forecasts_and_alerts(start, site):
    page = start(SENSORS)
    name = "oven [1]*"  # it is no glob
    rng = random.Random(0)
    heat = [(ago(minutes=600 - i), 50 + rng.gauss(0, 1) + 45 * (i >= 560)) for i in range(600)]
    readings = [f"{entity},{time},{value:.1f}\n" for time, value in heat for entity in (name, "oven 12")]
    site.append("entity,time,heat\n" + "".join(readings), "sensors.csv")
    site.append([*history(entity=name), (name, "Leak", ago(seconds=5)), ("oven 12", "other", ago())])
    site.settled()
    visit(page, "entities", search="[1]")
    card(page, "Entities").get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Entity {name}")

    signals = card(page, "Signals")
    expect(signals.locator(".lane .name").first).to_contain_text(
        re.compile(r"heat.*9\d.* high.*normal: 4\d.* to 5\d")
    )
    expect(signals.locator(".band")).to_have_count(1)
    lanes = card(page, "Timeline").locator(".lane")
    expect(lanes.filter(has_text="Leak")).to_contain_text("Leak (61)")
    expect(lanes.filter(has_text="other")).to_have_count(0)
    expect(card(page, "Forecasts").locator("tr", has_text=re.compile("^trip"))).to_contain_text("Leak")
    expect(card(page, "Alerts").locator("tbody tr")).to_have_text([re.compile("^hot.*firing")])
    expect(card(page, "Latest events").locator("tbody tr").first).to_contain_text("Leak")

    page.get_by_label("Range of time").select_option("1d")
    expect(lanes.filter(has_text="Leak")).to_have_text("Leak (1)")
    settle(page)
    spell = signals.locator(".spell.is-high").bounding_box()
    mark = lanes.filter(has_text="heat:high").locator(".mark").bounding_box()
    assert math.isclose(spell["x"], mark["x"], abs_tol=2), "the two charts have one axis"
    plot = signals.locator(".plot").bounding_box()
    assert math.isclose(spell["width"] / plot["width"], 40 / 1440, abs_tol=0.01)

    page.mouse.move(plot["x"] + 0.5 * plot["width"], plot["y"] + 20)
    page.mouse.down()
    with page.expect_response(re.compile("/v1/signals")):  # a refresh must not end the drag
        site.append(f"{name},{ago()},99\n", "sensors.csv")
    page.mouse.move(plot["x"] + 0.9 * plot["width"], plot["y"] + 20)
    page.mouse.up()
    expect(card(page, "Timeline")).to_contain_text("No events in this range")
    shown = datetime.fromisoformat(page.get_by_label("From", exact=True).input_value()).replace(tzinfo=UTC)
    assert abs(shown - ago(hours=12)) < timedelta(minutes=15)

    page.get_by_label("Range of time").select_option("")
    page.get_by_role("button", name="alarms").click()
    expect(signals).to_be_hidden()
    expect(lanes.filter(has_text="heat:high")).to_have_count(0)


def test_a_range_and_sources_narrow_patterns_alarm_health_and_the_report(start, site):
    page = start(f'timezone = "Asia/Tokyo"\n{SENSORS}[sources.more]\nfiles = "more*"\n')
    site.append(history())
    site.append(history(range(20), "second"), "more.csv")
    site.settled()
    visit(page, "patterns")
    expect(card(page, "Witnesses")).to_contain_text("80 of 80 records")
    page.get_by_role("button", name="more", exact=True).click()
    expect(card(page, "Witnesses")).to_contain_text("20 of 20 records")
    page.get_by_label("Range of time").select_option("between")
    page.get_by_label("From", exact=True).fill(
        "2026-01-05T15:00"
    )  # 06:00 in UTC, so that day's cascade is in
    page.get_by_label("To", exact=True).fill("2026-01-15T15:00")
    expect(card(page, "Witnesses")).to_contain_text("10 of 10 records")
    expect(page.locator(".row").first).to_contain_text("10 records")
    assert {row["count"] for row in csv.DictReader(downloaded(page, "CSV").splitlines())} == {"10"}

    tab(page, "Alarm health").click()
    scope = {"sources": "more", "from_time": "2026-01-05T06:00Z", "to_time": "2026-01-15T06:00Z"}
    health = farpam.alarms(state=site.state, **scope).health
    assert health.n_alarms == 50
    expect(tile(page, "Alarms a day")).to_have_text(health.measures["per_day"].value_text)
    expect(card(page, "Alarms to suppress").locator("tbody tr")).to_have_count(5)
    report = downloaded(page, "Download the report")
    assert report.startswith("<!doctype html>")
    assert farpam.report(state=site.state, **scope).headline.startswith("50 events")
    assert "50 events" in report


def test_an_open_alert_has_its_events_or_its_deadline_and_the_list_has_filters(start, site):
    absence = '[alerts.untreated]\nmatch = "triage -> !drip"\nwindow = "1m"\ngrace = "0s"\njob = "default"\n'
    page = start(CONFIGURATION.replace("UTC-03:30", "UTC") + absence)
    then = ago(minutes=3).replace(microsecond=0)
    later = then + timedelta(seconds=40)
    send(
        site,
        [
            ("Ward 7", "triage", then),
            *[(f"pump{n}", *row) for n in (1, 2) for row in [("Leak", then), ("trip", later)]],
        ],
    )
    visit(page, "alerts")
    rows = card(page, "Alerts").locator("tbody tr")
    expect(rows).to_have_count(3)

    page.get_by_role("searchbox").fill("MP2")
    expect(rows).to_have_text([re.compile("pump2")])
    rows.get_by_role("link", name="tripped").click()
    opened = card(page, "Alert")
    events = [re.compile(f"^Leak{then:%F %T}0 s"), re.compile(f"^trip{later:%F %T}40 s")]
    expect(opened.locator("tbody tr")).to_have_text(events)

    page.get_by_role("searchbox").fill("")
    expect(rows).to_have_count(3)
    page.get_by_role("combobox", name="Alert").select_option("untreated")
    expect(rows).to_have_text([re.compile("Ward 7")])
    rows.get_by_role("link", name="untreated").click()
    page.reload()
    expect(opened).to_contain_text(f"Deadline{then + timedelta(seconds=65):%F %T}")  # with the uncertainty
    opened.get_by_role("link", name="Ward 7").click()
    expect(card(page, "Timeline")).to_contain_text("triage (1)")

    visit(page, "alerts", range="between", to=f"{ago(hours=1):%FT%TZ}")
    expect(card(page, "Alerts")).to_contain_text("No alerts")


def test_an_alert_of_a_state_or_a_support_opens_with_its_figures_in_the_zone_of_the_page(start, site):
    alerts = """
    [alerts.quiet]
    silence = "1m"
    entities = "oven"
    [alerts.flood]
    rate = 3
    entities = "busy"
    [alerts.more]
    support = "a -> b"
    rises = "10%"
    """
    page = start(f'timezone = "UTC+09:00"\n{SENSORS}{alerts}')
    last_reading = ago(minutes=2).replace(microsecond=0)
    site.append(f"entity,time,heat\noven,{last_reading},95.5\n", "sensors.csv")
    send(site, [("busy", "x", ago(seconds=n)) for n in range(5)], source="alarms")
    for first in (0, 20):  # from none of the records to half of them
        labels = "ab" if first else "c"
        send(
            site,
            [
                (n, label, ago(seconds=9 - i))
                for n in range(first, first + 20)
                for i, label in enumerate(labels)
            ],
            source="alarms",
        )
        site.settled()
    in_zone = f"{last_reading + timedelta(hours=9):%F %T}"
    for name, facts in [
        ("hot", "SignalheatReading95.5Limit90"),
        ("quiet", f"since {in_zone}.*Since{in_zone}Silence allowed1 min"),
        ("flood", "Events allowed3Within10 min"),
        ("more", r"Support beforebelow \d.*Support after\d\d.\d% of 4\d records"),
    ]:
        visit(page, "alerts", name=name)
        card(page, "Alerts").get_by_role("link", name=name).click()
        expect(card(page, "Alert")).to_contain_text(re.compile(facts))


def test_a_prediction_whose_window_has_passed_is_marked_and_is_no_likely_fault(start, site):
    page = start('window = "10m"\n')
    send(site, [*history(), ("old", "Leak", START + timedelta(days=61))])
    visit(page, "predictions", search="old -> trip")
    expect(card(page, "Predictions").locator("tbody tr")).to_have_text(
        [re.compile("^oldtrip.*window has passed")]
    )
    tab(page, "Overview").click()
    expect(card(page, "Likely faults")).to_contain_text("No fault is likely")
    expect(card(page, "Now")).to_contain_text("Needs a look: the latest data is")


def faults_with_a_symptom():
    """Wear comes 2 or 3 times before a trip. The trip repeats, and smoke comes between its repeats."""
    for day in range(10):
        first = START + timedelta(days=day)
        minutes = [("wear", minute) for minute in range(2 + day % 2)] + [
            ("trip", 5),
            ("smoke", 6),
            ("trip", 7),
        ]
        yield from (("m", label, first + timedelta(minutes=minute)) for label, minute in minutes)
        yield from (("m", "door", first + timedelta(hours=hour)) for hour in range(2, 22))


def test_what_leads_to_a_fault_is_about_its_onsets(start, site):
    page = start(
        '[jobs.default]\nwindow = "10m"\n[jobs.onsets]\nbefore = "tri*"\nlookback = "20m"\n'
        '[jobs.steps]\nclock = "position"\nwindow = 2\n'
    )
    send(site, faults_with_a_symptom())
    rules = card(page, "Rules")
    visit(page, "leads", search="-> trip")
    expect(rules.locator("tr", has_text=re.compile("^smoketrip"))).to_be_visible()
    expect(rules).to_contain_text("symptoms show up")

    page.locator(".box", has_text="trip").click()
    expect(rules).to_contain_text("Within 10m before each onset of trip")
    expect(rules.locator("tbody tr").first).to_have_text(
        re.compile("^weartrip100.0%25 of 25, by 10 events.*min *telling")
    )
    expect(rules).to_contain_text("in 10 onsets")
    expect(rules).not_to_contain_text("smoke")
    page.get_by_label("Look back").fill("1h")
    page.get_by_label("Least notice").fill("4m")
    page.keyboard.press("Enter")
    expect(rules).to_contain_text("From 1h to 4m before each onset of trip")

    page.get_by_label("Job").select_option("onsets")
    expect(rules).to_contain_text("Within 20m before each onset of tri*")
    page.get_by_role("searchbox").fill("smoke")
    expect(rules).to_contain_text("Nothing matches")
    expect(rules).to_contain_text("Within 20m before each onset of tri*")
    page.get_by_role("searchbox").fill("wear")
    page.locator(".box", has_text="tri*").click()
    expect(page.get_by_role("searchbox")).to_have_value("")
    expect(rules.locator("tbody tr").first).to_contain_text("weartri*")
    page.get_by_label("Fault").select_option("smoke")
    expect(rules).to_contain_text("Within 20m before each onset of smoke")

    tab(page, "Patterns").click()
    expect(page.locator(".row").first).to_contain_text(re.compile(r"^wear10 records . \d+. chance"))
    visit(page, "leads", job="steps", fault="trip", lookback="10m")
    expect(rules.locator("tbody tr").first).to_contain_text("4 min")


def test_a_count_and_an_absence_are_shown_in_words(start, site):
    page = start(CONFIGURATION)
    rng = random.Random(0)
    rows = []
    for day in range(200):
        first = datetime(2025, 1, 1, 6, tzinfo=UTC) + timedelta(days=day, minutes=rng.randrange(600))
        minutes = [0, 25, 50][: rng.randint(1, 3)]
        alarms = [(MARKUP, minute) for minute in minutes] + [("trip", 55)] * (len(minutes) == 3)
        noise = rng.randrange(200, 400)
        is_serviced = rng.random() < 0.6
        alarms += [("service", noise - rng.randrange(125, 175))] * is_serviced + [("noise", noise)]
        alarms += [("wear", noise + 5)] * (not is_serviced)
        rows += [(f"m{day}", label, first + timedelta(minutes=minute)) for label, minute in alarms]
        rows += [(f"m{day}", "service", first - timedelta(minutes=minute)) for minute in (30, 60)]
    send(site, rows)
    visit(page, "leads")
    expect(card(page, "Rules")).to_contain_text(f"{MARKUP} 3 times in 1 h")
    expect(card(page, "Rules")).to_contain_text("noise after no service for 3 h")


def test_a_trend_has_a_time_axis_and_strict_order_is_what_the_times_prove(start, site):
    page = start('period = "1d"\nwindow = "10m"\nuncertainty = "1m"\n')
    rows = []
    for day in [0, 1, 2, 100, 101]:
        for n, delay in enumerate([300, -30, -30, -30, 30]):
            first = START + timedelta(days=day)
            rows += [(f"m{n}", "a", first), (f"m{n}", "b", first + timedelta(seconds=delay))]
    send(site, rows)
    visit(page, "patterns", pattern="a -> b")
    witnesses = card(page, "Witnesses")
    expect(witnesses).to_contain_text(re.compile("25 of 25 records.*support5 in strict order"))
    expect(witnesses.locator(".arrow")).to_have_attribute("data-delay", "0 s")
    bars = card(page, "Support over time").locator(".bar")
    expect(bars).to_have_count(5)
    lefts = [bar.bounding_box()["x"] for bar in bars.all()]
    assert [round((left - lefts[0]) / (lefts[-1] - lefts[0]) * 101) for left in lefts] == [0, 1, 2, 100, 101]


def test_a_job_that_counts_occurrences_shows_rates(start, site):
    page = start('window = "10m"\ncount_by = "occurrences"\n')
    send(site, history())
    page.goto(f"{page.link}&patterns")
    expect(page.locator(".row").first).to_contain_text(re.compile(r"60 occurrences.*1\.01/day"))
    expect(card(page, "Witnesses")).to_contain_text("1.01/day per entity")
    card(page, "Rate over time").locator(".bar").nth(20).hover()
    expect(page.locator(".tip")).to_contain_text("1/day: 1 occurrence")
    tab(page, "Overview").click()
    expect(card(page, "The daemon")).to_contain_text("with at least 10 occurrences")


def test_times_that_are_plain_numbers_work_in_every_view(start, site):
    page = start("window = 5\n")
    send(
        site,
        [(f"m{n}", label, 100 * n + step) for n in range(30) for step, label in enumerate(["a", "fault"])],
    )
    for view in [*VIEWS, "entity"]:
        visit(page, view, entity="m3", range="between", to=1000)
        settle(page)
        expect(page.locator("main")).not_to_contain_text(re.compile("NaN|1970|undefined"))
        assert ("cannot be shown" in page.locator("main").inner_text()) == (view == "alarms")
    expect(card(page, "Latest events").locator("tbody tr")).to_have_text(["301fault", "300a"])
    tab(page, "Patterns").click()
    expect(card(page, "Witnesses")).to_contain_text("10 of 10 records")


def test_it_says_that_there_are_more_held_files_than_it_lists(start, site):
    page = start()
    for number in range(103):
        site.append(f"x{number},y\n1,2\n", f"{number}.csv")
    until(lambda: site.status()["n_held"] == 103)
    visit(page, "rejects")
    files = card(page, "Files that are not being read")
    expect(files).to_contain_text("103 files: 3 more than are listed")
    expect(files).to_contain_text("needs a reload")
