"""The alert `anomaly`, on real daemons and in a replay."""

import pandas as pd
import pytest

import farpam
import usual_logs as logs
from alerting import now, raised, start
from daemons import until
from usual_logs import DAY, HOUR, dated

pytestmark = pytest.mark.unchecked


def rows_of(log):
    return list(zip(log.entity, log.event, log.time.map(pd.Timestamp.isoformat), strict=True))


def up_to_now(log, n_seconds):
    return rows_of(dated(log, pd.Timestamp.now("UTC").floor("s") - pd.Timedelta(seconds=n_seconds)))


def beats(n_seconds, every, entities=("m1", "m2", "m3")):
    times = range(0, n_seconds + 1, every)
    return pd.concat([logs.frame(entity, "beat", times) for entity in entities], ignore_index=True)


def burst(entity, n_events):
    return [(entity, "beat", pd.Timestamp.now("UTC") - pd.Timedelta(milliseconds=n)) for n in range(n_events)]


def summary(alerts):
    return [(each["alert"], each["entity"], each["details"]["anomaly"], each["repeats"]) for each in alerts]


def test_each_cause_has_one_alert_through_growth_a_reload_and_a_restart(site, cli):
    history = logs.new_label(beats(10 * DAY, 600), "m3", 10 * DAY - 3 * HOUR)
    site.append(up_to_now(history, 10 * DAY))
    toml = """[alerts.odd]
        anomaly = true
        cooldown = 0
        [alerts.second]
        anomaly = true
        entities = "m2"
        severity = "critical"
        message = "{anomaly} at {entity}"
        """
    start(site, toml)
    site.append(burst("m1", 100))
    (first,) = raised(site, 1)
    (row,) = [each for each in farpam.anomalies(state=site.state) if each["entity"] == "m1"]
    assert (first["kind"], first["details"]["anomaly"], row["kind"]) == ("anomaly", "rate", "rate")
    assert first["message"].startswith("m1: ")

    site.append(burst("m1", 300))
    site.reload(toml.replace("cooldown = 0", "cooldown = 0\nfalse_alarms = 0.01"))
    site.stop()
    site.append([*burst("m1", 300), ("m2", "sparks", now())])
    start(site, toml)
    raised(site, 3)
    assert sorted(summary(raised(site, 3))) == [
        ("odd", "m1", "rate", 0),
        ("odd", "m2", "new_label", 0),
        ("second", "m2", "new_label", 0),
    ]
    (second,) = farpam.list_alerts(site.state, name="second")
    assert (second["message"], second["severity"]) == ("new_label at m2", "critical")

    # What only a forgotten entity had is new again.
    cli("forget", "--state", site.state, "--entity", "m3")
    site.append([("m4", "smoke", now())])
    until(lambda: "smoke" in str(farpam.list_alerts(site.state)))
    assert "sparks" not in site.log()


def test_a_silence_is_noticed_with_no_event_and_is_one_alert_for_all_entities(site):
    start(site, '[alerts.odd]\nanomaly = true\ngrace = "1s"')
    site.append(up_to_now(beats(1200, 1), 1200))
    (alert,) = raised(site, 1)
    assert summary([alert]) == [("odd", None, "silence", 0)]
    assert alert["message"].startswith("No event from any entity for")


def test_single_runs_on_plain_numbers_alert_on_what_is_new_since_the_first(site):
    sources = '[sources.plant]\nfiles = "a*"\n[sources.office]\nfiles = "b*"\n'
    site.config.write_text(f'{sources}[alerts.odd]\nanomaly = true\nsources = "plant"')
    log = logs.broken(logs.machines(1, n_machines=3), "m1", 28.2 * DAY).round()
    log = logs.order(log, "m2", 28.7 * DAY)
    for part in (log.time < 28.5 * DAY, log.time >= 28.5 * DAY, log.time < 0):
        site.append(list(log[part].itertuples(index=False)))
        site.once("--config", site.config)
        site.append([("m1", "coffee", round(28.6 * DAY))], "b.csv")
    assert summary(farpam.list_alerts(site.state)) == [("odd", "m2", "order", 0)]


def test_a_replay_raises_the_rows_of_the_question(cli, tmp_path):
    log = logs.machines(1, n_machines=4)
    for number, plant in enumerate([logs.flood, logs.late, logs.silence, logs.new_label]):
        log = plant(log, f"m{number}", 28.2 * DAY)
    dated(log).to_csv(tmp_path / "log.csv", index=False)
    (tmp_path / "farpam.toml").write_text('[alerts.odd]\nanomaly = true\nentities = "m[012]"')
    words = ["--config", tmp_path / "farpam.toml", tmp_path / "log.csv", "--from-time", "2026-02-02"]
    replayed = summary(cli("replay", *words, "--format", "jsonl").jsonl())
    rows = farpam.anomalies(tmp_path / "log.csv", entities="m[012]")
    assert sorted(replayed) == sorted(("odd", row["entity"], row["kind"], 0) for row in rows)
    assert len(replayed) == 3


@pytest.mark.parametrize(
    ("table", "error"),
    [
        ('anomaly = true\nwindow = "1h"', "`window` has no meaning for `anomaly`"),
        ("anomaly = true\nfalse_alarms = 2", "must be a share"),
        ('match = "a"\nfalse_alarms = 0.1', "needs `anomaly`"),
    ],
)
def test_options_that_mean_nothing_are_refused(cli, tmp_path, table, error):
    (tmp_path / "farpam.toml").write_text(f"[alerts.odd]\n{table}")
    assert error in cli("check", tmp_path / "farpam.toml", status=None).stderr
