"""The benchmarks' generators, and the check that a comparison's answers agree."""

import subprocess
import sys

import numpy as np
import pytest

import farpam
import generate

pytestmark = pytest.mark.unchecked


@pytest.mark.parametrize("kind", generate.KINDS.values())
def test_generated_events_follow_the_seed_and_share_no_time(kind, tmp_path):
    events = kind(0.01, seed=3)
    assert np.array_equal(events.earliest, kind(0.01, seed=3).earliest)
    assert not np.array_equal(events.earliest, kind(0.01, seed=4).earliest)
    assert len(set(zip(events.entity.tolist(), events.earliest.tolist(), strict=True))) == len(events)
    generate.write_csv(events, tmp_path / "events.csv")
    assert list(farpam.mine(tmp_path / "events.csv", top=50)) == list(farpam.mine(events, top=50))


def test_the_commonest_planted_cascades_are_frequent():
    found = {each.events for each in farpam.mine(generate.fleet(0.05, seed=2), min_support=0.05, window=900)}
    assert all(tuple(cascade) in found for cascade in generate.planted(2)[:3])
    assert not any(tuple(cascade[::-1]) in found for cascade in generate.planted(2))


@pytest.mark.parametrize(
    ("count_sum", "status", "verdict"), [(6, 0, "| agree |"), (7, 1, "count_sum 6 against 7")]
)
def test_a_comparison_checks_the_answer(tmp_path, count_sum, status, verdict):
    (tmp_path / "two.spmf").write_text("1 -1 2 -1 -2\n" * 2)
    (tmp_path / "table.tsv").write_text("name\tsource\tmin_count\ntwo\ttwo.spmf\t2\n")
    (tmp_path / "paper").write_text(f"#!/bin/sh\necho patterns=3 count_sum={count_sum} seconds=1\n")
    (tmp_path / "paper").chmod(0o700)
    script = generate.__file__.replace("generate.py", "peers.py")
    options = ["--table", "table.tsv", "--peer", "paper", "--paper", "paper", "--chart", "chart.svg"]
    ran = subprocess.run([sys.executable, script, *options], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == status, ran.stderr
    assert verdict in ran.stdout
    assert (tmp_path / "chart.svg").exists() == (status == 0)


def test_every_command_has_a_case_and_some_are_timed():
    script = generate.__file__.replace("generate.py", "everything.py")
    only = ["--events", "3000", "--only", "^match$|farpam status"]
    ran = subprocess.run([sys.executable, script, *only], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert [line.split("`")[1] for line in ran.stdout.splitlines()[4:]] == ["match", "farpam status"]


def test_the_cost_of_readings_is_measured():
    script = generate.__file__.replace("generate.py", "sensors.py")
    small = ["--series", "10", "--posts", "300", "--batch", "20000"]
    ran = subprocess.run([sys.executable, script, *small], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "Telegraf" in ran.stdout


@pytest.mark.usefixtures("broker")  # which skips the test if there is no Mosquitto
def test_messages_are_timed_beside_a_bare_subscriber():
    script = generate.__file__.replace("generate.py", "mqtt.py")
    small = ["--messages", "2000", "--version", "5"]
    ran = subprocess.run([sys.executable, script, *small], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert [line.split(",")[0] for line in ran.stdout.splitlines()[2:]] == ["| events", "| readings"]
