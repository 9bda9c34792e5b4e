"""One alert for an episode, scopes, and absence between steps, on a real daemon."""

import pytest

import farpam
from alerting import HOUR, ago, cascade, entities, episodes, now, post, raised, start
from daemons import until

pytestmark = [pytest.mark.unchecked, pytest.mark.usefixtures("clock_stands_still")]


def test_a_flood_of_matches_is_sent_once_and_its_end_only_if_asked(site, receiver):
    toml = f"""
        [alerts.plain]
        match = "trip"
        cooldown = "4s"
        webhook = "{receiver.url}/plain"
        [alerts.told]
        match = "trip"
        window = "4s"
        webhook = "{receiver.url}/told"
        send_resolved = true
    """
    start(site, toml)
    for _ in range(18):
        post(site, f"entity,event,time\nx,trip,{now()}\n")
    until(lambda: len(receiver.bodies("/told")) == 2)
    assert [(each["state"], each["repeats"]) for each in receiver.bodies("/told")] == [
        ("firing", 0),
        ("resolved", 17),
    ]
    until(lambda: episodes(site, name="plain") == [("x", "resolved", 17)])
    assert [each["state"] for each in receiver.bodies("/plain")] == ["firing"]
    post(site, f"entity,event,time\nx,trip,{now()}\n")
    until(lambda: len(receiver.bodies("/plain")) == 2)
    assert site.status()["alerts"]["plain"].items() >= {"raised": 2, "repeats": 17}.items()


def run(site, toml, rows):
    site.config.write_text(toml)
    site.append(rows)
    site.once("--config", site.config)
    return episodes(site)


def test_an_episode_goes_on_through_a_restart_and_a_renaming(site):
    assert run(site, '[alerts.one]\nmatch = "a"', cascade("x", "aa")) == [("x", "firing", 1)]
    assert run(site, '[alerts.two]\nmatch = "a"', cascade("x", "a", 30)) == [("x", "firing", 2)]
    assert run(site, '[alerts.two]\nmatch = "b"', []) == [("x", "resolved", 2)]


def test_a_backlog_has_an_alert_for_each_episode_in_it(site):
    rows = cascade("x", "aaa", 200) + cascade("x", "aa", 100)
    assert run(site, '[alerts.m]\nmatch = "a"\ncooldown = "30s"', rows) == [
        ("x", "resolved", 2),
        ("x", "firing", 1),
    ]


def test_a_date_in_the_future_keeps_no_alert_firing(site):
    start(site, '[alerts.m]\nmatch = "a"\ncooldown = "1s"').append(cascade("x", "a", -1000 * HOUR))
    until(lambda: episodes(site) == [("x", "resolved", 0)])


def test_a_stray_number_hides_no_later_alert(site):
    toml = '[alerts.m]\nmatch = "a"\ncooldown = 5'
    run(site, toml, [("x", "b", at) for at in range(100)])
    run(site, toml, [("x", "a", 10**7)])
    assert run(site, toml, [("x", "a", 100)]) == [("x", "resolved", 0), ("x", "firing", 0)]


def test_an_alert_sees_only_its_scope_and_takes_one_only_from_a_job_that_it_names(site):
    site.config.write_text(f"""
        [sources.plant]
        files = "plant*"
        [sources.office]
        files = "office*"
        [jobs.plant]
        sources = "plant"
        [jobs.office]
        sources = "office"
        [alerts.everywhere]
        match = "a -> b"
        [alerts.of-job]
        match = "a -> b"
        job = "office"
        [alerts.of-source]
        match = "a -> b"
        sources = "plant"
        [alerts.of-entities]
        match = "a -> b"
        entities = "p*"
        from_time = "{ago(100)}"
    """)
    site.append(cascade("pump", "ab") + cascade("mixed", "a") + cascade("past", "ab", 200), "plant.csv")
    site.append(cascade("desk", "ab") + cascade("mixed", "b", 50), "office.csv")
    site.once("--config", site.config)
    site.append(cascade("desk", "ab"), "plant.csv")
    site.once("--config", site.config)
    found = {
        name: sorted(entities(farpam.list_alerts(site.state, name=name)))
        for name in ("everywhere", "of-job", "of-source", "of-entities")
    }
    assert found == {
        "everywhere": ["desk", "mixed", "past", "pump"],
        "of-job": ["desk"],
        "of-source": ["desk", "past", "pump"],
        "of-entities": ["pump"],
    }


def test_a_label_between_the_steps_has_the_grace_to_come(site):
    toml = '[alerts.m]\nmatch = "open -> !purge -> ignite"\nwindow = "1h"\ngrace = "{}"'
    rows = cascade("unsafe", ["open", "ignite"]) + cascade("safe", ["open", "purge", "ignite"])
    assert run(site, toml.format("5m"), rows + cascade("late", ["open", "idle", "ignite"])) == []
    assert run(site, toml.format("10s"), cascade("late", ["purge"], 59)) == [("unsafe", "firing", 0)]
    assert raised(site, 1)[0]["message"] == "unsafe: open -> !purge -> ignite"


def test_a_match_with_no_window_finds_a_first_event_from_long_ago(site):
    toml = '[alerts.m]\nmatch = "a -> b -> c"\ncooldown = 0'
    filler = [("y", "b", ago(HOUR + n)) for n in range(20_000)]
    assert run(site, toml, cascade("x", "a", 1000 * HOUR) + cascade("x", "b", 900 * HOUR) + filler) == []
    assert len(run(site, toml, cascade("x", "c", 100))) == 1
    assert len(run(site, toml, cascade("x", "bc", 80))) == 1
    assert len(run(site, toml, cascade("x", "abc", 60))) == 2


def test_many_alerts_refuse_no_post(site):
    start(site, "".join(f'[alerts.a{n}]\nmatch = "c{n} -> d{n}"\nwindow = "1m"\n' for n in range(100)))
    for entity in range(20):
        rows = [
            f"m{entity},{label}{n},{ago(age)}\n" for n in range(100) for label, age in (("c", 9), ("d", 8))
        ]
        post(site, "entity,event,time\n" + "".join(rows))
    assert len(raised(site, 2000)) == 2000
