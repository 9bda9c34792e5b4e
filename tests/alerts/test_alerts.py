"""Alerts, from a real daemon to a real receiver."""

import random
import re
import time
from datetime import datetime
from itertools import product

import pytest

import farpam
from alerting import DAY, HOUR, ago, cascade, entities, raised, start
from daemons import until
from farpam.service.config import load_config
from farpam_storage.state import State
from farpam_storage.store.alerts import states
from farpam_storage.store.reader import Reader

pytestmark = [pytest.mark.unchecked, pytest.mark.usefixtures("clock_stands_still")]


def test_a_match_is_sent_once_whatever_happens_next(site, receiver, cli):
    """Each step ends with a new match, so that anything wrongly raised before it would be there too."""
    toml = f"""
        [alerts.trip]
        match = "hot -> trip"
        window = "1m"
        webhook = "{receiver.url}/hook"
        headers = {{ Authorization = "Bearer s3cret" }}
    """
    site.append([row for day in range(1, 400) for row in cascade("old", ["hot", "trip"], day * HOUR)])
    start(site, toml)
    site.append(cascade("slow", ["hot"], 200) + cascade("slow", ["trip"]) + cascade("back", ["trip", "hot"]))
    site.append(cascade("pump-one", ["hot", "hot", "trip", "trip"]))
    until(lambda: raised(site, 1)[0]["delivery"] == "sent")
    ((_, headers, body),) = receiver.posts
    assert (headers["Authorization"], headers["Idempotency-Key"]) == ("Bearer s3cret", body["id"])
    assert (body["alert"], body["kind"], body["message"]) == ("trip", "match", "pump-one: hot -> trip")
    assert [step["event"] for step in body["details"]["witness"]] == ["hot", "trip"]
    assert site.status()["alerts"]["trip"]["history"] == 798

    site.append((site.inbox / "a.csv").read_text(), "copy.csv")
    site.append(cascade("archive", ["hot", "trip"], 3 * DAY), "archive.csv")
    site.settled()
    cli("reimport", "--state", site.state)
    site.kill()
    site.append(cascade("pump-one", ["hot"], 20) + cascade("pump-two", ["hot", "trip"]))
    start(site, toml)
    site.append(cascade("pump-two", ["hot"], 100), "late.csv")
    site.append(cascade("back", ["hot"], 70), "late.csv")
    until(lambda: len(receiver.posts) >= 3)
    assert sorted(entities(receiver.bodies())) == ["back", "pump-one", "pump-two"]
    assert cli("alerts", "--state", site.state, "--format", "jsonl").jsonl()[0].items() >= body.items()
    assert "pump-two: hot -> trip" in cli("alerts", "--state", site.state, "--entity", "pump-two").stdout

    cli("forget", "--state", site.state, "--entity", "pump-one")
    assert sorted(entities(raised(site, 2))) == ["back", "pump-two"]
    assert site.stop() == 0
    assert not any(b"pump-one" in path.read_bytes() for path in site.state.rglob("*") if path.is_file())
    assert "pump-" not in site.log()


def test_an_overdue_label_is_noticed_without_any_new_event(site, clock_stands_still):
    toml = '[alerts.late]\nmatch = "triage -> !drug"\nwindow = "1m"\ngrace = "0s"'
    site.append(cascade("treated", ["triage", "drug"], 100) + cascade("backlog", ["triage"], 100))
    site.append(cascade("backlog", ["drug"], 90), "z.csv")
    site.append(cascade("history", ["triage"], DAY) + cascade("waiting", ["triage"], -HOUR))
    site.append(cascade("unended", ["triage"], 100) + cascade("too-late", ["triage"], 100))
    site.append(cascade("too-late", ["drug"], 10))
    site.append(f"unended,drug,{ago(90)}")
    start(site, toml)
    (first,) = raised(site, 1)
    assert first["message"] == "too-late: triage was not followed by drug within 1m"
    site.append(cascade("missed", ["triage"], 58 - (time.time() - clock_stands_still)), "b.csv")
    site.settled()
    site.kill()
    start(site, toml)
    assert entities(raised(site, 2)) == ["too-late", "missed"]
    missed = raised(site, 2)[1]
    assert datetime.fromisoformat(missed["raised"]) >= datetime.fromisoformat(missed["details"]["deadline"])


def test_an_unfinished_line_raises_nothing_and_a_reload_adds_alerts(site):
    start(site, '[alerts.one]\nmatch = "a -> b"')
    site.append(f"time,entity,event\n{ago(9)},x,a\n{ago(8)},x,b", "x.csv")
    site.append(f"time,entity,event\n{ago(9)},y,a\n{ago(8)},y,b", "y.csv")
    site.settled()
    site.append(cascade("z", "ab"))
    assert entities(raised(site, 1)) == ["z"]
    site.reload('[alerts.one]\nmatch = "a -> b"\n[alerts.two]\nmatch = "any"\ngroup = { any = "b?*" }')
    until(lambda: "two" in site.status()["alerts"])
    site.append("ell\n", "x.csv")
    site.append("\n", "y.csv")
    assert {(each["alert"], each["entity"]) for each in raised(site, 3)} == {
        ("one", "z"),
        ("one", "y"),
        ("two", "x"),
    }


def test_a_prediction_warns_once_and_before_the_fault(site):
    for number in range(60):
        labels = ["hot", "noisy", "trip"][: 3 if number % 10 else 2] if number % 2 == 0 else ["idle", "hum"]
        site.append(cascade("m", labels, (number + 1) * HOUR))
    start(site, '[alerts.soon]\npredict = "trip"\nprobability = 0.7\nwindow = "1m"')
    site.append(cascade("calm", ["idle", "hum"]) + cascade("m", ["hot", "noisy"]))
    raised(site, 1)
    site.append(cascade("m", ["hot"], 50) + cascade("n", ["hot"]))
    first, second = raised(site, 2)
    assert re.fullmatch(r"m: trip is [78]\d% likely within 1m \(hot, just now.*\)", first["message"])
    assert second["entity"] == "n"


def test_a_prediction_alert_says_what_the_command_does_from_evidence_long_before_its_window(site):
    """A hot pump trips, but only if it was not serviced in the hours before."""
    rng = random.Random(1)
    rows = []
    for machine, day in product(range(8), range(2, 40)):
        is_serviced = rng.random() < 0.5
        rows += [(f"m{machine}", "serviced" if is_serviced else "idle", ago(day * DAY + 3 * HOUR))]
        rows += [(f"m{machine}", "hot", ago(day * DAY))]
        rows += [(f"m{machine}", "trip", ago(day * DAY - 300 - n)) for n in range(3 * (not is_serviced))]
    rows += [("m0", "serviced", ago(3 * HOUR)), ("m1", "idle", ago(3 * HOUR))]
    site.append(rows)
    toml = '[alerts.soon]\npredict = "trip"\nwindow = "10m"\nlead = "1m"'
    site.config.write_text(toml)
    site.once("--config", site.config)
    site.append([("m0", "hot", ago(5)), ("m1", "hot", ago(5))])
    site.once("--config", site.config)
    (alert,) = farpam.list_alerts(site.state)
    (row,) = farpam.predict(state=site.state, before="trip", window="10m", lead="1m")
    assert (alert["entity"], alert["time"]) == (row.pop("entity"), row.pop("as_of"))
    assert (alert["entity"], row.pop("lapsed")) == ("m1", False)
    assert alert["details"] == row


def test_a_prediction_goes_by_nothing_that_it_learned_from_a_forgotten_entity(site, cli):
    for number in range(1, 60):
        site.append(cascade("gone", ["hot", "trip"] if number % 2 else ["idle"], number * HOUR))
    site.append([("m", "hum", ago(number * HOUR)) for number in range(1, 200)])
    start(site, '[alerts.soon]\npredict = "trip"\nwindow = "1m"\n[alerts.seen]\nmatch = "door"')
    site.append(cascade("first", ["hot"]))
    raised(site, 1)
    cli("forget", "--state", site.state, "--entity", "gone")
    site.append(cascade("second", ["hot", "door"]))
    raised(site, 1, name="seen")
    site.stop()
    site.once("--config", site.config)
    assert entities(farpam.list_alerts(site.state, name="soon")) == ["first"]


def test_a_base_rate_raises_no_alert(site):
    site.config.write_text('[alerts.soon]\npredict = "trip"\nwindow = "1m"\nprobability = 0.3')
    site.append(cascade("m", ["hot", "hum", "trip"], 200) + cascade("m", ["hot"]))
    site.once("--config", site.config)
    assert farpam.predict(state=site.state, then="trip", window="1m")[0]["probability"] > 0.3
    assert farpam.list_alerts(site.state) == []


def test_support_that_jumps_and_falls(site):
    def add(name, number, labels, age=60):
        rows = [row for each in range(number) for row in cascade(f"{name}{each}", labels, age)]
        site.append(rows, f"{name}.csv")

    toml = 'min_support = 0.2\ninterval = 0\n[alerts.share]\nsupport = "a -> b"\nrises = 0.2\nfalls = "20%"'
    site.config.write_text(toml)
    add("old", 10, "ab", 9 * DAY)
    site.once("--config", site.config)
    add("older", 90, "c", 20 * DAY)  # a fall from 100% to 10%, but in history
    site.once("--config", site.config)
    add("new", 100, "ab")
    start(site, toml)
    raised(site, 1)
    add("calm", 20, "c")
    site.settled()
    add("calmer", 220, "c")
    assert [each["message"] for each in raised(site, 2)] == [
        "the support of a -> b rose from below 20.0% to 55.0%",
        "the support of a -> b fell from 55.0% to 25.0%",
    ]


def test_plain_number_times_and_single_runs(site, receiver):
    site.config.write_text(
        f'window = 5\n[alerts.ab]\nmatch = "a -> b"\nwebhook = "{receiver.url}/hook"\n'
        '[alerts.no]\nmatch = "a -> !b"'
    )
    site.append([("old", "a", 1), ("old", "b", 2), ("older", "a", 0), ("x", "a", 100), ("y", "a", 100)])
    site.once("--config", site.config)
    assert farpam.list_alerts(site.state) == []
    site.append([("x", "b", 103), ("z", "c", 200)])
    receiver.script[:] = [500]
    assert "the receiver answered 500" in site.once("--config", site.config, status=1)
    assert sorted((each["alert"], each["entity"]) for each in raised(site, 2)) == [("ab", "x"), ("no", "y")]
    site.append([("z", "c", time) for time in range(900, 910)])
    site.once("--config", site.config)
    assert entities(receiver.bodies()) == ["x", "x"]
    site.once("--config", site.config, "--retention", 100)
    assert farpam.list_alerts(site.state) == []


def test_history_that_changes_no_count_does_not_swallow_the_next_rise(site):
    def stored_state(name):
        with Reader(State(site.state)) as reader:
            return states.load(reader, "ab").get(name)

    toml = 'min_count = 1\nmax_length = 1\n[alerts.ab]\nsupport = "a"\nrises = 0.2'
    site.append([row for n in range(20) for row in cascade(f"e{n}", "ac" if n < 2 else "c")])
    start(site, toml)
    until(lambda: stored_state("level"))
    site.append([row for n in range(20) for row in cascade(f"e{n}", "c", 9 * DAY)])
    until(lambda: stored_state("history_position") and stored_state("n_history") == 0)
    site.append([row for n in range(20) for row in cascade(f"new{n}", "a")])
    assert raised(site, 1)[0]["message"] == "the support of a rose from 10.0% to 55.0%"


def test_a_support_alert_works_beside_a_second_job_and_under_a_new_name(site):
    def run(name):
        alert = f'[alerts.{name}]\nsupport = "a -> b"\nrises = 0.2\njob = "one"'
        site.config.write_text(f"min_count = 1\n[jobs.one]\n[jobs.two]\n{alert}")
        site.once("--config", site.config)

    site.append([row for n in range(20) for row in cascade(f"e{n}", "ab" if n < 2 else "a")])
    run("old")
    site.append([row for n in range(2, 20) for row in cascade(f"e{n}", "b", 30)])
    run("new")
    ((name, message),) = [(each["alert"], each["message"]) for each in farpam.list_alerts(site.state)]
    assert (name, message) == ("new", "the support of a -> b rose from 10.0% to 100.0%")


def test_a_reimport_that_moves_events_doubles_no_alert_and_raises_what_it_mends(site, cli):
    site.config.write_text('[alerts.m]\nmatch = "a -> b"\nwindow = "1m"')
    rows = cascade("moved", "ab", 200) + cascade("moved", "ab") + cascade("mended", "a")
    rows = [(entity, label, when.removesuffix("+00:00")) for entity, label, when in rows]
    site.append([*rows, ("mended", "B", ago(50).removesuffix("+00:00"))])
    site.once("--config", site.config, "--where", "event!=a")
    assert farpam.list_alerts(site.state) == []
    site.config.write_text(site.config.read_text() + '\ngroup = { b = "B" }')
    cli("reimport", "--state", site.state, "--where", "event!=z")
    site.once("--config", site.config, "--where", "event!=z")
    assert sorted(entities(farpam.list_alerts(site.state))) == ["mended", "moved", "moved"]
    cli("reimport", "--state", site.state, "--timezone", "Etc/GMT+1")
    site.once("--config", site.config, "--where", "event!=z", "--timezone", "Etc/GMT+1")
    assert len(farpam.list_alerts(site.state)) == 3


def test_swapped_names_keep_what_each_waits_for_and_has_to_send(site, receiver):
    def configure(first, second, window):
        site.config.write_text(f"""
            [alerts.{first}]
            match = "a"
            webhook = "{receiver.url}/hook"
            [alerts.{second}]
            match = "a -> !b"
            window = "{window}"
        """)

    site.append(cascade("x", "a"))
    configure("one", "two", "1h")
    receiver.script[:] = [503]
    site.once("--config", site.config, status=1)
    configure("two", "one", "10s")
    site.once("--config", site.config)
    found = [(each["alert"], each["kind"], each["delivery"]) for each in farpam.list_alerts(site.state)]
    assert found == [("one", "match", "sent"), ("one", "absence", "none")]
    assert receiver.bodies() == [receiver.bodies()[0]] * 2


def test_history_that_comes_late_still_begins_a_new_match(site):
    site.config.write_text('[alerts.m]\nmatch = "a -> b"\nwindow = "2h"')
    for rows in (cascade("x", "b"), cascade("x", "a", HOUR)):
        site.append(rows)
        site.once("--config", site.config)
    assert entities(farpam.list_alerts(site.state)) == ["x"]


def test_an_answer_that_grows_into_another_label_leaves_the_alert_due(site):
    site.config.write_text('[alerts.m]\nmatch = "a -> !b"\nwindow = "20s"')
    for text, expected in ((f"time,entity,event\n{ago(60)},x,a\n{ago(55)},x,b", []), ("ell\n", ["x"])):
        site.append(text)
        site.once("--config", site.config)
        assert entities(farpam.list_alerts(site.state)) == expected


def test_a_crossing_on_the_unfinished_line_of_a_rotated_file_is_raised(site):
    site.config.write_text('signal = "heat"\nlevels = 50\n[alerts.m]\nmatch = "heat:up1"')
    path = site.append(f"entity,time,heat\nx,{ago(20)},10\nx,{ago(10)},90")
    site.once("--config", site.config)
    assert farpam.list_alerts(site.state) == []
    path.rename(path.with_name("a.csv.1"))
    site.once("--config", site.config)
    assert entities(farpam.list_alerts(site.state)) == ["x"]


def test_a_reading_dated_far_ahead_neither_raises_an_alert_nor_takes_one(site):
    site.config.write_text('signal = "heat"\nlevels = 50\n[alerts.m]\nmatch = "heat:up1"')
    cold = "".join(f"x,{ago(age)},20\n" for age in (40, 30, 20))
    for text, n_alerts in ((f"entity,time,heat\nx,2199-01-01,90\n{cold}", 0), (f"x,{ago(10)},80\n", 1)):
        site.append(text)
        site.once("--config", site.config)
        assert len(farpam.list_alerts(site.state)) == n_alerts


def test_a_spike_is_raised_though_learned_levels_move_away_from_earlier_crossings(site):
    site.config.write_text('signal = "heat"\nquantiles = 1\n[alerts.m]\ncooldown = 0\nmatch = "heat:up1"')
    calm = "".join(f"x,{ago(200 - 10 * n)},{n % 2}\n" for n in range(5))
    spike = "".join(f"x,{ago(150 - 10 * n)},{100 + n}\n" for n in range(9))
    for text, n_alerts in ((f"entity,time,heat\n{calm}", 2), (spike, 3)):
        site.append(text)
        site.once("--config", site.config)
        assert len(farpam.list_alerts(site.state)) == n_alerts


def test_one_entity_that_cannot_be_looked_at_stops_no_other(site):
    site.config.write_text('[alerts.m]\nmatch = "a -> b"\nclock = "position"\n[alerts.n]\nmatch = "end"\n')
    site.config.write_text(site.config.read_text() + 'uncertainty = "5s"')
    rows = [f"vague,a,{ago(30)},{ago(20)}", f"x,a,{ago(30)},{ago(30)}", f"x,b,{ago(9)},{ago(9)}"]
    rows += ["open,end,9999-12-31 23:59:59,9999-12-31 23:59:59", f"y,end,{ago(9)},{ago(9)}"]
    site.append("\n".join(["entity,event,earliest,latest", *rows, ""]))
    said = site.once("--config", site.config, status=1)
    assert "[alerts.m] cannot look at some entities: clock=position needs exact times" in said
    assert sorted(entities(farpam.list_alerts(site.state))) == ["open", "x", "y"]


def test_after_a_start_a_sender_has_the_grace_to_bring_what_it_held(site):
    site.config.write_text(
        '[alerts.m]\nmatch = "a -> !b"\nwindow = "5s"\ngrace = "100s"\n[alerts.n]\nmatch = "c"'
    )
    site.append(cascade("x", "a", 200))
    site.start("--config", site.config)
    for n_alerts in (1, 2):  # every alert has had its turn by then
        site.append(cascade(f"other{n_alerts}", "c"))
        raised(site, n_alerts, name="n")
    assert farpam.list_alerts(site.state, name="m") == []
    site.stop()
    site.once("--config", site.config)  # nothing can be posted to a single run
    assert entities(farpam.list_alerts(site.state, name="m")) == ["x"]


def test_a_stray_number_makes_nothing_overdue_and_keeps_no_alert_from_expiring(site):
    site.config.write_text(
        'window = 20\n[alerts.no]\nmatch = "a -> !b"\ncooldown = 0\n[alerts.c]\nmatch = "c"'
    )
    for rows in (
        [("m", "x", at) for at in range(100)],
        [("stray", "c", 10**7)],
        [("m", "c", 100), ("answered", "a", 101), ("missed", "a", 101)],
        [("answered", "b", 105), ("m", "x", 130)],
    ):
        site.append(rows)
        site.once("--config", site.config)
    assert entities(farpam.list_alerts(site.state)) == ["stray", "m", "missed"]
    site.append([("m", "x", at) for at in range(131, 400)])
    site.once("--config", site.config, "--retention", 100)
    assert entities(farpam.list_alerts(site.state)) == ["stray"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "give one of"),
        ('match = "a ->"', "match: at character 5"),
        ('match = "a -> !b"', "needs a `window`"),
        ('predict = "a"', "needs a `window`"),
        ('predict = "a"\nwindow = "1h"\nlead = "2h"', "`lead` must be shorter than `window`"),
        ('predict = "a"\nwindow = "1h"\nbefore = "b"', "`predict` names the labels"),
        ('support = "a"', "needs `rises` or `falls`"),
        ('support = "a"\nrises = 0.1\nwindow = 3', "`window` belongs there"),
        ('match = "a"\nprobability = 0.5', "`probability` needs `predict`"),
        ('match = "a -> !b"\nwindow = "1h"\ngrace = 5', "`window` has a unit and `grace` has none"),
        ('limit = "heat = 90"', "must be like 'heat > 90'"),
        ('limit = "heat > nan"', "must be like 'heat > 90'"),
        ('limit = "heat > 90"\nwindow = "1h"', "`window` has no meaning for `limit`"),
        ('match = "a"\nfor = "1h"', "`for` needs `limit`"),
        ("rate = 5", "`rate` needs a `window`"),
        ('silence = "soon"', "it may also be auto"),
        ('match = "a"\nmessage = "{value}"', "has no field 'value'"),
        ('match = "a"\nmessage = "{entity.__class__}"', "has no field"),
        ('match = "a"\nmessage = "{entity:.1f}"', "is no template"),
        ('match = "a"\nsources = "other"', "there is no source 'other'"),
        ('match = "a"\nnotify = "s3cret"', "must be addresses as Apprise takes them"),
        ('match = "a"\nwebook = "x"', "did you mean webhook"),
        ('match = "a"\njob = "other"', "no job 'other'"),
        ('match = "a"\nwebhook = "file:///s3cret"', "must be an address"),
        ('match = "a"\nwebhook = "http://localhost:x/s3cret"', "must be an address"),
        ('match = "a"\nwebhook = "http://me:s3cret@localhost/"', "cannot hold a user's name"),
        ('match = "a"\nwebhook = "http://localhost/"\nheaders = { A = "s3cret\\nB: c" }', "plain ASCII"),
    ],
)
def test_mistakes_in_the_configuration(tmp_path, table, message):
    (tmp_path / "f.toml").write_text(f"[alerts.x]\n{table}")
    with pytest.raises(farpam.OptionError, match=rf"f.toml: \[alerts.x\] .*{message}") as error:
        load_config(tmp_path / "f.toml")
    assert "s3cret" not in str(error.value)
