"""What the daemon survives: being killed, a full disk, damage to its files, and a clock that jumps."""

import os
import signal
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest

import farpam
from daemons import is_alive, until
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import State
from faults import OPTIONS, assert_holds_exactly, feed, files_limited, survive_full_disk, survive_kills, take

pytestmark = pytest.mark.unchecked

#: Moves the wall clock of a process by the seconds that are in a file.
SHIFTED_CLOCK = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = ((int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime"))(clock, now);
    char text[32] = "";
    int file = clock == CLOCK_REALTIME ? open(getenv("CLOCK_SHIFT"), O_RDONLY) : -1;
    if (file >= 0 && read(file, text, sizeof text - 1) > 0) now->tv_sec += atol(text);
    if (file >= 0) close(file);
    return failed;
}
"""
YEAR = 365 * 86_400


def spoil(path, at):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(b"\xa5" * 40)


def test_kill_9_under_load_loses_and_doubles_nothing(site):
    survive_kills(site, n_kills=3)


def test_a_full_disk_stops_the_import_until_there_is_room(site):
    survive_full_disk(site, lambda: files_limited(site.process.pid, 8192), n_rows=2000)
    assert "working again" in site.log()


def test_a_snapshot_that_cannot_be_written_leaves_the_last_one(site):
    rows = take(feed(1), 2000)
    site.append(rows[:1000])
    site.start(*OPTIONS).settled()
    before = site.patterns()
    with files_limited(site.miner_pid(), 100):
        site.append(rows[1000:])
        assert "cannot write" in until(lambda: site.status()["problems"])[0]
        assert site.patterns() == before
    assert_holds_exactly(site, rows)


def test_a_killed_miner_is_restarted_after_ever_longer_pauses(site):
    rows = take(feed(2), 3000)
    site.append(rows[:1000])
    site.start(*OPTIONS).settled()
    for n_restarts, least_pause in enumerate([0.25, 0.5, 1], start=1):
        miner, killed_at = site.miner_pid(), time.monotonic()
        os.kill(miner, signal.SIGKILL)
        site.append(rows[500 + 500 * n_restarts : 1000 + 500 * n_restarts])
        until(lambda: site.miner_pid() != miner)  # noqa: B023
        assert time.monotonic() - killed_at >= least_pause
    assert_holds_exactly(site, rows[:2500])
    assert site.status()["jobs"]["default"]["restarts"] == 3
    assert "the mining process was killed" in site.log()


def test_a_miner_dies_with_its_daemon_even_when_it_cannot_listen(site):
    site.append(take(feed(2), 100))
    site.start(*OPTIONS).settled()
    miner = site.miner_pid()
    os.kill(miner, signal.SIGSTOP)
    site.kill()
    until(lambda: not is_alive(miner))


def test_a_damaged_snapshot_gives_way_to_the_one_before_until_it_is_mined_again(site, cli):
    rows = take(feed(4), 2000)
    site.append(rows[:1000])
    site.once(*OPTIONS)
    before = site.patterns()
    site.append(rows[1000:])
    site.once(*OPTIONS)
    newest = Snapshots(State(site.state)).path(2)
    spoil(newest, newest.stat().st_size - 100)

    with pytest.warns(UserWarning, match="damaged.*using snapshot 1"):
        assert site.patterns() == before
    assert "damaged" in cli("patterns", "--state", site.state).stderr
    assert "damaged" in cli("status", "--state", site.state).stdout
    assert (site.status()["snapshot"]["id"], site.status()["up_to_date"]) == (1, False)
    site.start(*OPTIONS)
    assert_holds_exactly(site, rows)


@pytest.mark.parametrize("place", ["header", "page", "end"])
def test_a_damaged_database_is_refused_and_left_as_it_is(site, place):
    site.append(take(feed(5), 20_000))
    site.once(*OPTIONS)
    before, database = site.patterns(), State(site.state).database
    if place == "end":
        os.truncate(database, database.stat().st_size // 2)
    else:
        spoil(database, 0 if place == "header" else database.stat().st_size // 8192 * 4096)
    damaged = database.read_bytes()
    site.append([("new", "l1", 1)])
    assert "is damaged" in site.once(*OPTIONS, status=1)
    assert database.read_bytes() == damaged
    assert site.patterns() == before


def test_a_clock_that_jumps_stalls_nothing_and_deletes_nothing(site):
    def rows_at(*moments):  # a label for each year, so that each leap makes a new snapshot
        return [(entity, f"a{moment.year}", moment.isoformat()) for moment in moments for entity in "xy"]

    def shift_clock(seconds):
        (site.folder / "next").write_text(str(seconds))
        (site.folder / "next").replace(site.folder / "shift")

    library = site.folder / "clock.so"
    compiling = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library, "-ldl"]
    subprocess.run(compiling, input=SHIFTED_CLOCK, text=True, check=True)
    preloaded = f"{os.environ.get('LD_PRELOAD', '')} {library}".strip()
    start = datetime.now(UTC) - timedelta(days=2)
    site.append(rows_at(start, start + timedelta(days=5 * 365)))  # the second is stamped wrongly
    options = ["--retention", "30d", "--horizon", "20d", "--interval", "0.1s", "--min-count", 2]
    site.start(*options, env={"LD_PRELOAD": preloaded, "CLOCK_SHIFT": str(site.folder / "shift")}).settled()

    for hour, shift, n_mined in [(1, 10 * YEAR, 2), (2, -10 * YEAR, 0), (3, 0, 8)]:
        shift_clock(shift)
        site.append(rows_at(start + timedelta(hours=hour)))
        status = site.settled()
        assert (status["events"], status["snapshot"]["events"]) == (4 + 2 * hour, n_mined)
        created = datetime.fromisoformat(status["snapshot"]["created"]).timestamp()
        assert abs(created - time.time() - shift) < 86_400
    assert len(farpam.read(state=site.state)) == 10
    assert "the clock has leapt forward" in site.log()
