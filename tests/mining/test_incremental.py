"""The incremental miner gives what a full run gives, whatever happens to the events."""

import time
import tracemalloc
from random import Random

import pytest

from farpam_core.errors import InputError, OptionError
from farpam_core.mining.incremental import miner as incremental
from farpam_core.mining.incremental.miner import IncrementalMiner
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from mining.unattended import mine_unattended, summary
from samples import events_of, listed, random_constraints, random_cuts, random_rows

SPAN = 60


def random_options(rng, labels, exact, count_by):
    options = random_constraints(rng, labels, exact, scale=4) | random_cuts(rng, labels, SPAN)
    options |= rng.choice(
        [{"min_count": rng.randint(2, 20)}, {"min_support": rng.choice([0.03, 0.1, 0.3])}, {"top": 25}, {}]
    )
    if count_by == "occurrences":
        options.pop("min_support", None)
        options["count_by"] = count_by
    if rng.random() < 0.6:
        options["max_length"] = rng.randint(1, 4)
    if rng.random() < 0.2:
        options[rng.choice(["closed", "maximal"])] = True
    if rng.random() < 0.15:
        options["group"] = {"g": labels[:2]}
    return MiningOptions.parse(options | {"max_patterns": rng.choice([30, 300, 3000, 3000])})


def run_history(seed, n_steps, count_by):
    """Gives how many results needed no full run."""
    rng = Random(seed)
    labels, widest = list("abcdefgh"[: rng.randint(2, 8)]), rng.choice([0, 0, 5])
    options = random_options(rng, labels, exact=not widest, count_by=count_by)
    held = set(random_rows(rng, 80, 7, labels, SPAN, widest))
    miner, now, n_quick = None, SPAN, 0
    for step in range(n_steps):
        if miner is None or miner.needs_reload:
            miner = IncrementalMiner(options, unattended=True)
            miner.update(events_of(sorted(held)))
        n_full_runs = miner.n_full_runs
        expected = mine_unattended(events_of(sorted(held)), options)
        assert summary(miner.result()) == summary(expected), (seed, step)
        n_quick += miner.n_full_runs == n_full_runs

        for action in rng.choices(
            ["add", "late", "new", "remove", "forget", "expire", "restart"], [6, 6, 6, 6, 1, 1, 0.3], k=2
        ):
            now += rng.random() < 0.3
            if action in ("add", "late", "new"):
                entity = f"n{step}" if action == "new" else f"e{rng.randrange(80)}"
                times = [now if action == "add" else rng.randint(0, now) for _ in range(rng.randint(1, 5))]
                names = [*labels, "new", "new"] if step > n_steps // 2 else labels
                rows = [(entity, rng.choice(names), t, t + rng.randint(0, widest), "") for t in times]
                rows += rng.sample(sorted(held), min(1, len(held)))
                held |= set(rows)
                miner.update(events_of(rows))
            elif action == "remove":
                rows = [*rng.sample(sorted(held), min(3, len(held))), ("nobody", "a", 1, 1, "")]
                held -= set(rows)
                miner.remove(events_of(rows))
            elif action == "forget":
                entity = f"e{rng.randrange(80)}"
                held = {row for row in held if row[0] != entity}
                miner.remove_entity(entity)
            elif action == "expire":
                before = step // 4 - 15
                rows = sorted(row for row in held if row[2] + row[3] < 2 * before)
                held -= set(rows)
                miner.remove(events_of(rows))
            elif not miner.needs_reload:
                kept, since = miner.events(), miner.horizon_start
                miner = IncrementalMiner(options, unattended=True)
                miner.update(kept, since if options.horizon else None)
                if miner.horizon_start is None and options.horizon:
                    miner = None
                    break
    return n_quick


@pytest.mark.parametrize(("batch", "count_by"), list(enumerate(["records"] * 6 + ["occurrences"] * 2)))
def test_every_result_equals_a_full_run(batch, count_by, monkeypatch):
    if batch % 2:  # keep to the border counts however much changes
        monkeypatch.setattr(incremental, "_MOST_CHANGED", 10)
        monkeypatch.setattr(incremental, "_LONGEST_PAUSE", 0)
    n_quick = sum(run_history(seed, 30, count_by) for seed in range(8 * batch, 8 * batch + 8))
    assert n_quick > 8 * 30 // 4


def test_a_pattern_that_was_never_counted_is_found_when_it_becomes_frequent():
    rows = [(f"e{i}", label, time, time) for i in range(300) for time, label in enumerate("abc")]
    options = MiningOptions.parse({"min_count": 20})
    miner = IncrementalMiner(options)
    miner.update(events_of(rows))
    for i in range(20):
        assert ("c", "b", "a", "z") not in dict(listed(miner.result()))
        miner.update(events_of([(f"n{i}", label, time, time) for time, label in enumerate("cbaz")]))
    assert dict(listed(miner.result()))[("c", "b", "a", "z")] == 20
    assert miner.n_full_runs == 2


def test_a_row_from_the_future_waits_for_its_time(monkeypatch):
    now = int(time.time())
    miner = IncrementalMiner(MiningOptions.parse({"horizon": "1h", "min_count": 1}))
    miner.update(events_of([("e", "old", now - 9000, now - 9000), ("e", "a", now - 5, now - 5)], dated=True))
    miner.update(events_of([("e", "soon", now + 7200, now + 7200)], dated=True))
    assert listed(miner.result()) == [(("a",), 1)]
    monkeypatch.setattr(time, "time_ns", lambda: (now + 7201) * 10**9)
    assert listed(miner.result()) == [(("soon",), 1)]


def test_removing_the_latest_event_asks_for_what_was_let_go():
    miner = IncrementalMiner(MiningOptions.parse({"horizon": 10}))
    miner.update(events_of([("e", "a", 0, 0), ("e", "b", 8, 8), ("e", "c", 15, 15)]))
    miner.result()
    assert not miner.needs_reload
    miner.remove(events_of([("e", "c", 15, 15)]))
    assert miner.needs_reload


def test_a_refused_update_changes_nothing():
    options = MiningOptions.parse({"min_count": 1})
    rows = [("e", "a", 0, 0)]
    miner = IncrementalMiner(options)
    miner.update(events_of(rows))
    with pytest.raises(InputError, match="dates"):
        miner.update(events_of([("e", "b", 1, 1)], dated=True))
    assert summary(miner.result()) == summary(mine(events_of(rows), options))
    with pytest.raises(OptionError, match="needs a unit"):
        IncrementalMiner(MiningOptions.parse({"window": 5})).update(events_of(rows, dated=True))


@pytest.mark.parametrize("horizon", [5, None])
def test_names_that_fall_out_of_the_horizon_or_are_removed_are_let_go(horizon):
    def batch(step):
        return events_of([(f"entity {step} {i}", "a", step, step, f"{step} {i}") for i in range(200)])

    miner = IncrementalMiner(MiningOptions.parse({"horizon": horizon, "min_count": 3}))
    tracemalloc.start()
    sizes = []
    for step in range(120):
        miner.update(batch(step))
        if horizon is None:
            miner.remove(batch(step - 6))
        miner.result()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(sizes[80:]) < 1.3 * max(sizes[:40])
