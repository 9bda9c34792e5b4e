"""Snapshots come back as they were published, or are refused by name."""

import io
import random
import time
from dataclasses import replace
from itertools import pairwise

import msgpack
import numpy as np
import pytest

from farpam_core.errors import FarpamError, OptionError
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from farpam_storage import packing
from farpam_storage.snapshot_cache import SnapshotKey
from farpam_storage.snapshots import NoSnapshotError, Snapshots
from farpam_storage.state import DamagedError, NewerVersionError, State
from samples import events_of, listed, random_rows


def mined(**options):
    rows = [(f"secret {row[0]}", *row[1:]) for row in random_rows(random.Random(1), 8, 8, "abé", 6)]
    return mine(events_of(rows), MiningOptions.parse({"min_count": 2, "max_length": 3} | options))


@pytest.fixture
def snapshots(tmp_path):
    return Snapshots(State(tmp_path))


@pytest.mark.parametrize(
    "options", [{}, {"ties": "together", "window": 2.5, "group": {"x": "a"}}, {"min_count": 99}, {"top": 3}]
)
def test_a_result_comes_back_as_it_was(snapshots, options):
    result = mined(**options)
    info = snapshots.publish(result, 42, {"seconds": 0.5})
    loaded = snapshots.load()
    assert (listed(loaded.result), loaded.result.options) == (listed(result), result.options)
    assert (loaded.info, snapshots.history(), loaded.warning) == (info, [info], None)
    assert (info.id, info.position, info.n_patterns, info.n_records) == (1, 42, len(result), 8)


def test_occurrences_come_back_with_their_exposure(snapshots):
    result = mined(count_by="occurrences")
    assert result.counts.max() > result.n_records
    result = replace(result, exposure=replace(result.exposure, ticks=2**70))
    snapshots.publish(result, 1)
    loaded = snapshots.load().result
    assert (listed(loaded), loaded.exposure) == (listed(result), result.exposure)


@pytest.mark.parametrize(
    "damage",
    [
        {"n_events": 3},
        {"options": {"count_by": "records"}},
        {"exposure": None},
        {"exposure": {"ticks": "1"}},
        {"exposure": {"ticks": "-1", "n_events": "1", "n_pairs": "1"}},
    ],
)
def test_impossible_occurrences_are_refused(snapshots, damage):
    path = snapshots.path(snapshots.publish(mined(count_by="occurrences"), 1).id)
    with path.open("rb") as file:
        fields, arrays = packing.read(file, "farpam snapshot")
    with path.open("wb") as file:
        packing.write(file, "farpam snapshot", fields | damage, arrays)
    with pytest.raises(DamagedError, match="malformed"):
        snapshots.load()


def test_a_confirmation_moves_its_own_snapshot_on_and_only_if_it_is_sound(snapshots):
    result = mined()
    first = snapshots.publish(result, 1)
    key = SnapshotKey.find(snapshots.state, snapshots.job)
    assert key.load().info == first
    confirmed = snapshots.confirm(first, replace(result, n_events=999), 7)
    assert confirmed == snapshots.latest_info()
    assert confirmed == replace(first, position=7, n_events=999, confirmed=confirmed.confirmed)
    assert first.created <= confirmed.confirmed <= time.time()
    loaded = SnapshotKey.find(snapshots.state, snapshots.job).load()
    assert (loaded.info, loaded.result.n_events, listed(loaded.result)) == (confirmed, 999, listed(result))

    second = snapshots.publish(mined(top=3), 8)
    assert snapshots.history() == [confirmed, second]

    path = snapshots.path(1).with_suffix(".confirmation")
    sound = path.read_bytes()
    for content in (b"", sound[:-30]):
        path.write_bytes(content)
        assert snapshots.load(1).info == first
    snapshots.path(2).with_suffix(".confirmation").write_bytes(sound)
    assert snapshots.history() == [first, second]


def test_a_confirmation_is_thinned_out_with_its_snapshot(snapshots, monkeypatch):
    monkeypatch.setattr("farpam_storage.snapshots.MOST_SNAPSHOTS", 3)
    result = mined()
    for position in range(8):
        snapshots.confirm(snapshots.publish(result, position), result, position + 1)
    assert [info.position for info in snapshots.history()] == snapshots.ids()
    assert len(list(snapshots.folder.iterdir())) == 2 * 3


def test_the_file_is_private_msgpack_without_entities(snapshots):
    path = snapshots.path(snapshots.publish(mined(), 1).id)
    head, *arrays = msgpack.Unpacker(io.BytesIO(path.read_bytes()))
    assert (head[:2], len(arrays)) == (["farpam snapshot", 1], 4)
    assert (b"secret" in path.read_bytes(), path.stat().st_mode & 0o777) == (False, 0o600)


def test_the_file_spells_out_the_options_that_have_their_defaults(snapshots):
    result = mined()
    info = snapshots.publish(result, 1)
    with snapshots.path(info.id).open("rb") as file:
        fields, _ = packing.read(file, "farpam snapshot")
    assert fields["options"] == info.stored_options == result.options.stored()
    assert {"ties", "clock", "min_events"} <= fields["options"].keys() - info.options.keys()


def test_jobs_are_apart_and_what_is_missing_is_said(tmp_path):
    state = State(tmp_path)
    with pytest.raises(NoSnapshotError, match="no snapshot in"):
        Snapshots(state).load()
    Snapshots(state, "quick").publish(mined(), 1)
    with pytest.raises(NoSnapshotError, match="from quick"):
        Snapshots(state).load()
    with pytest.raises(NoSnapshotError, match="no snapshot 7"):
        Snapshots(state, "quick").load(7)
    with pytest.raises(OptionError):
        Snapshots(state, "../quick")


def test_the_one_before_a_damaged_snapshot_is_served_and_that_is_said(snapshots):
    for position in (1, 2):
        snapshots.publish(mined(), position)
    snapshots.path(2).write_bytes(snapshots.path(2).read_bytes()[:-1])
    loaded = snapshots.load()
    assert (loaded.info.id, "2.snapshot is damaged" in loaded.warning) == (1, True)
    snapshots.path(1).write_bytes(b"")
    with pytest.raises(DamagedError, match=r"2\.snapshot"):
        snapshots.load()
    snapshots.publish(mined(), 3)
    assert (snapshots.load().info.id, snapshots.load().warning) == (3, None)


def test_a_newer_snapshot_is_refused_by_name(snapshots, monkeypatch):
    snapshots.publish(mined(), 1)
    with monkeypatch.context() as patch:
        patch.setattr(packing, "VERSION", packing.VERSION + 1)
        snapshots.publish(mined(), 2)
    with pytest.raises(NewerVersionError, match=r"2\.snapshot is from a newer version"):
        snapshots.load()


def test_thinning_keeps_a_spread_of_history_within_its_limits(snapshots, monkeypatch):
    result = mined()
    monkeypatch.setattr("farpam_storage.snapshots.MOST_SNAPSHOTS", 16)
    for position in range(200):
        snapshots.publish(result, position)
    ids = snapshots.ids()
    assert (len(ids), ids[0], ids[-2:]) == (16, 1, [199, 200])
    assert all(201 - older <= 4 * (201 - newer) for older, newer in pairwise(ids))
    monkeypatch.setattr("farpam_storage.snapshots.MOST_BYTES", int(5.5 * snapshots.path(200).stat().st_size))
    snapshots.publish(result, 0)
    assert len(snapshots.ids()) == 5
    monkeypatch.setattr("farpam_storage.snapshots.MOST_BYTES", 1)
    snapshots.publish(result, 0)
    assert snapshots.ids() == [201, 202]


def test_every_change_of_bytes_is_refused(snapshots):
    path = snapshots.path(snapshots.publish(mined(), 1).id)
    sound, rng = path.read_bytes(), random.Random(1)
    for at in range(len(sound)):
        changed = bytes([sound[at] ^ rng.randint(1, 255)])
        for data in (sound[:at], sound[:at] + changed + sound[at + 1 :], sound[:at] + rng.randbytes(40)):
            with pytest.raises(DamagedError):
                packing.read(io.BytesIO(data), "farpam snapshot")


def test_nonsense_with_a_right_checksum_is_refused_or_harmless(snapshots):
    path = snapshots.path(snapshots.publish(mined(), 1).id)
    with path.open("rb") as file:
        sound_fields, sound_arrays = packing.read(file, "farpam snapshot")
    rng, n_refused = random.Random(1), 0
    junk = [None, -1, 0, 2**63, 1.5, "x", b"x", [], [1], ["a"], {}, {"x": 1}, {"window": [[]]}, {"ties": 1}]
    for _ in range(600):
        fields, arrays = dict(sound_fields), {name: array.copy() for name, array in sound_arrays.items()}
        field, name = rng.choice(sorted(fields)), rng.choice(sorted(arrays))
        match rng.randrange(6):
            case 0:
                fields[field] = rng.choice(junk)
            case 1:
                del fields[field]
            case 2:
                arrays[name][rng.randrange(len(arrays[name]))] = rng.choice([-2, -1, 0, 5, 2**30, 2**31 - 1])
            case 3:
                arrays[name] = arrays[name][: rng.randrange(len(arrays[name]))]
            case 4:
                arrays[name] = arrays[name].astype(rng.choice([np.int64, np.float32, np.int8]))
            case 5:
                del arrays[name]
        path.unlink()
        with path.open("wb") as file:
            packing.write(file, "farpam snapshot", fields, arrays)
        try:
            result = snapshots.load().result
        except FarpamError:
            n_refused += 1
        else:
            assert len(listed(result)) == len(result)
    assert n_refused > 300
