"""Under a window, the incremental miner recounts only a part of a long record, and stays exact."""

from random import Random

import pytest

from farpam_core.mining.incremental import changes
from farpam_core.mining.incremental import miner as incremental
from farpam_core.mining.incremental.border import BorderCounts
from farpam_core.mining.incremental.miner import IncrementalMiner
from farpam_core.options.mining import MiningOptions
from mining.unattended import mine_unattended, summary
from samples import events_of, random_constraints

COUNT_BY = ["records", "occurrences"]


def random_options(rng, labels, exact, count_by):
    options = random_constraints(rng, labels, exact) | {"window": rng.randint(0, 6), "count_by": count_by}
    for name, chance, value in [
        ("horizon", 0.4, rng.randint(60, 200)),
        ("period", 0.2, rng.randint(50, 150)),
        ("session_gap", 0.05, 8),
        ("min_events", 0.15, rng.randint(20, 90)),
        ("exclude", 0.15, [labels[1]]),
        ("group", 0.15, {"g": labels[:2]}),
        ("max_length", 0.7, rng.randint(1, 4)),
        (rng.choice(["closed", "maximal"]), 0.15, True),
    ]:
        if rng.random() < chance:
            options[name] = value
    most = 3 if count_by == "records" else 15
    options |= rng.choice([{"min_count": rng.randint(1, most)}, {"top": 25}, {}])
    return MiningOptions.parse(options | {"max_patterns": rng.choice([30, 300, 1000])})


def run_stream(seed, count_by, n_steps):
    """Gives how many results needed no full run."""
    rng = Random(seed)
    labels, widest = list("abcdefgh"[: rng.randint(2, 8)]), rng.choice([0, 0, 3])
    options = random_options(rng, labels, not widest, count_by)

    def row(time):
        label = rng.choices(labels, [1 / (rank + 1) ** 2 for rank in range(len(labels))])[0]
        width = rng.randint(0, widest) if rng.random() < 0.99 else 4 * widest
        return f"e{rng.randrange(3)}", label, time, time + width, rng.choice(["", "", "x"])

    now = 200
    held = {row(rng.randint(-20, now)) for _ in range(rng.choice([150, 400]))}
    miner, n_quick = None, 0
    for step in range(n_steps):
        if miner is None or miner.needs_reload:
            miner = IncrementalMiner(options, unattended=True)
            miner.update(events_of(sorted(held)))
        n_full_runs = miner.n_full_runs
        expected = mine_unattended(events_of(sorted(held)), options)
        assert summary(miner.result()) == summary(expected), (seed, step)
        n_quick += miner.n_full_runs == n_full_runs

        added, removed = [], []
        for action in rng.choices(["add", "late", "rare", "remove", "hole"], [8, 3, 1, 3, 1], k=2):
            time = rng.randint(-30, now)
            if action == "add":
                now += rng.choice([0, 1, 2, 3, 12])
                added += [row(now - rng.randint(0, 2)) for _ in range(rng.randint(1, 6))]
            elif action == "late":
                added += [row(time), row(rng.randint(-30, now))]
            elif action == "rare":
                added.append((f"e{rng.randrange(4)}", "rare", time, time, ""))
            elif action == "remove":
                removed += rng.sample(sorted(held), 2)
            else:
                removed += [each for each in sorted(held) if each[0] == "e0" and 0 <= each[2] - time < 40]
        held = (held - set(removed)) | set(added)
        miner.remove(events_of(removed))
        miner.update(events_of(added))
    return n_quick


@pytest.mark.parametrize("count_by", COUNT_BY)
def test_every_result_equals_a_full_run(count_by, monkeypatch):
    monkeypatch.setattr(changes, "BLOCK_EVENTS", 3)
    monkeypatch.setattr(changes, "LONG_EVENTS", 24)
    monkeypatch.setattr(incremental, "_MOST_CHANGED", 10)
    monkeypatch.setattr(incremental, "_LONGEST_PAUSE", 0)
    n_quick = sum(run_stream(seed, count_by, 15) for seed in range(12))
    assert n_quick > 12 * 15 // 2


def stream_rows(n_rows, labels):
    """Five entities with an event each at every time, so that there is no silence."""
    rng = Random(1)
    return [(f"e{i % 5}", rng.choice(labels), i // 5, i // 5) for i in range(n_rows)]


@pytest.mark.parametrize("count_by", COUNT_BY)
@pytest.mark.parametrize(
    "more",
    [
        {"max_length": 3, "horizon": 7900},
        {"max_length": 3, "uncertainty": 1, "period": 5000},
        {"max_patterns": 200},  # so that the result is cut back
        {"max_patterns": 20},  # and to single labels
        {"top": 20},
    ],
)
def test_a_change_recounts_little_of_a_long_record(count_by, more, monkeypatch):
    options = MiningOptions.parse({"window": 4, "count_by": count_by, **more})
    rows = stream_rows(40_040, "abcdefgh")
    miner = IncrementalMiner(options, unattended=True)
    miner.update(events_of(rows[:40_000]))
    miner.result()
    miner.update(events_of(rows[40_000:40_005]))  # each record's first change gives it blocks
    miner.result()

    sizes = []
    recount = BorderCounts.recount

    def measured(counts, records, *arguments, **named):
        sizes.append(len(records.events))
        return recount(counts, records, *arguments, **named)

    monkeypatch.setattr(BorderCounts, "recount", measured)
    for row in rows[40_005:]:
        miner.update(events_of([row]))
        result = miner.result()
    assert summary(result) == summary(mine_unattended(events_of(rows), options))
    assert (result.cutback is not None) == ("max_patterns" in more)
    assert miner.n_full_runs == 1
    assert 0 < sum(sizes) < 35 * 6 * changes.BLOCK_EVENTS


def test_a_longest_pattern_that_becomes_frequent_needs_no_full_run():
    rows = [(f"e{i}", label, time, time) for i in range(300) for time, label in enumerate("ab")]
    miner = IncrementalMiner(MiningOptions.parse({"min_count": 5, "max_length": 2}))
    miner.update(events_of(rows))
    for i in range(5):
        assert len(miner.result()) == 3
        miner.update(events_of([(f"e{i}", "a", 2, 2)]))
    assert [pattern.count for pattern in miner.result()] == [300, 300, 300, 5, 5]
    assert miner.n_full_runs == 1
