"""A job's publisher, against a batch run on what is stored."""

import random
import time
from contextlib import closing
from math import comb

import pytest

from daemons import counts
from farpam.service.config import load_config
from farpam.service.jobs.publisher import SnapshotPublisher
from farpam_core.mining.mine import mine
from farpam_core.times import format_clock_time
from farpam_storage import checkpoint
from farpam_storage.inbox.importer import Importer
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import State
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store

pytestmark = pytest.mark.unchecked

OPTIONS = [{"period": 50}, {"horizon": 300, "session_gap": 20}, {"horizon": 200, "period": 30, "top": 40}]
OPTIONS.append({"horizon": 400, "count_by": "occurrences"})


@pytest.fixture(autouse=True)
def _checkpoints_of_any_size(monkeypatch):
    monkeypatch.setattr(checkpoint, "LEAST_EVENTS", 0)


def keep_checkpoint(publisher):
    publisher.keep_checkpoint()
    if publisher._checkpoint_thread:
        publisher._checkpoint_thread.join()


@pytest.mark.parametrize("seed", range(8))
def test_any_history_gives_the_snapshot_of_a_batch_run(site, seed):
    rng, state, now = random.Random(seed), State(site.state), 1000
    config = load_config(None, {"window": 15, "min_count": 3, "max_length": 4, **OPTIONS[seed % 4]})
    site.append([(f"e{rng.randrange(8)}", rng.choice("abc"), rng.randrange(now)) for _ in range(500)])
    with Store(state) as store:
        importer = Importer(store, site.inbox, [config.source()])
        publisher = SnapshotPublisher(state, config.job())
        for step in range(30):
            now += rng.randrange(20)
            match rng.choice(["add", "add", "late", "taken back", "expire", "forget", "restart"]):
                case "add":
                    site.append(
                        [(f"e{rng.randrange(8)}", rng.choice("abcd"), now - each) for each in range(3)]
                    )
                case "late":
                    site.append([(f"e{rng.randrange(9)}", "a", rng.randrange(now))])
                case "taken back":  # the latest event, until its line grows into a reject
                    site.append(f"entity,event,time\ne1,b,{now + 100}", f"{step}.csv")
                    importer.run()
                    publisher.publish()
                    site.append("x\n", f"{step}.csv")
                case "expire":
                    store.retain(load_config(None, {"retention": rng.randrange(150, 900)}).daemon.retention)
                case "forget":
                    store.forget(f"e{rng.randrange(5, 20)}")
                case "restart":
                    publisher = SnapshotPublisher(state, config.job())
            importer.run()
            info, _ = publisher.publish()
            keep_checkpoint(publisher)
            expected = mine(store.events(), config.job().mining)
            assert (info.position, info.n_events) == (store.position(), expected.n_events)
            published = Snapshots(state).load().result
            assert (counts(published), published.exposure) == (counts(expected), expected.exposure)
            assert publisher.publish() == (info, False)
            assert SnapshotPublisher(state, config.job()).publish() == (info, False)
        importer.close()


def test_the_tables_are_read_once_and_then_only_changes_and_the_checkpoint(site, monkeypatch):
    state, config = State(site.state), load_config(None, {"min_count": 2})
    with Store(state) as store:
        importer = Importer(store, site.inbox, [config.source()])
        publisher = SnapshotPublisher(state, config.job())
        for entity in "wxyz":
            site.append([(entity, "a", 1)])
            importer.run()
            info, is_new = publisher.publish()
            assert (info.n_records, is_new) == ("wxyz".index(entity) + 1, True)
            monkeypatch.setattr(Reader, "events", lambda *_: pytest.fail("it read the tables again"))
            if entity == "x":
                keep_checkpoint(publisher)
                publisher = SnapshotPublisher(state, config.job())
        assert publisher.publish() == (info, False)
        importer.close()


def test_events_that_change_no_count_confirm_the_snapshot(site):
    state, config = State(site.state), load_config(None, {"min_count": 2, "window": 3})
    site.append([(entity, label, time) for entity in "xyz" for time, label in enumerate("ab")])
    with Store(state) as store, closing(Importer(store, site.inbox, [config.source()])) as importer:
        publisher = SnapshotPublisher(state, config.job())
        for row, id in [(("x", "a", 10), 1), (("x", "c", 20), 1), (("y", "c", 30), 2), (("y", "a", 40), 2)]:
            site.append([row])
            importer.run()
            info, is_new = publisher.publish()
            assert (info.id, info.position, is_new) == (id, store.position(), True)
            assert Snapshots(state).load().result.n_events == len(store.events())
            assert SnapshotPublisher(state, config.job()).publish() == (info, False)

        store.forget("nobody")  # which must not take the confirmation for a damaged snapshot
        assert Snapshots(state).ids() == [1, 2]


@pytest.mark.parametrize("count_by", ["records", "occurrences"])
@pytest.mark.parametrize("last_label", ["a", "b"])
def test_an_event_that_comes_due_as_another_leaves_the_horizon(site, monkeypatch, count_by, last_label):
    options = {"min_count": 1, "max_length": 1, "horizon": "1h", "count_by": count_by}
    state, config, now = State(site.state), load_config(None, options), int(time.time())
    rows = [("p", "a", -3600), ("q", "a", -100), ("p", "b", -50), ("q", last_label, 600)]
    site.append([(entity, label, format_clock_time(now + offset)) for entity, label, offset in rows])
    with Store(state) as store, closing(Importer(store, site.inbox, [config.source()])) as importer:
        importer.run()
        publisher = SnapshotPublisher(state, config.job())
        assert publisher.publish()[0].n_events == 3
        monkeypatch.setattr(time, "time_ns", lambda: (now + 601) * 10**9)
        assert publisher.publish()[0].n_events == 3
        expected = mine(store.events(), config.job().mining)
    published = Snapshots(state).load().result
    assert (counts(published), published.exposure) == (counts(expected), expected.exposure)


def test_a_job_with_onsets_writes_no_snapshot_while_nothing_changes(site):
    state, config = State(site.state), load_config(None, {"min_count": 2, "before": "fault", "lookback": 3})
    times = {0: "b", 10: "a", 11: "fault", 20: "b", 30: "b"}
    site.append([(entity, label, time) for entity in "xyz" for time, label in times.items()])
    with Store(state) as store, closing(Importer(store, site.inbox, [config.source()])) as importer:
        importer.run()
    publisher = SnapshotPublisher(state, config.job())
    info, _ = publisher.publish()
    assert info.n_patterns > 0
    assert publisher.publish() == SnapshotPublisher(state, config.job()).publish() == (info, False)


@pytest.mark.parametrize(
    ("budget", "cause"), [({"max_time": "0.05s"}, "too long"), ({"max_memory": "20MB"}, "memory")]
)
def test_a_job_past_its_budget_publishes_all_the_shorter_patterns(site, budget, cause):
    state, config = State(site.state), load_config(None, {"min_count": 3, "max_patterns": 10**9, **budget})
    site.append([(entity, f"l{step:02}", step) for entity in "xyz" for step in range(60)])
    with Store(state) as store, closing(Importer(store, site.inbox, [config.source()])) as importer:
        importer.run()
    info, _ = SnapshotPublisher(state, config.job()).publish()
    assert cause in info.cutback
    assert info.n_patterns == sum(comb(60, length) for length in range(1, info.max_length + 1))
