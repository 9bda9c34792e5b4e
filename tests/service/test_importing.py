"""How the daemon paces the import."""

import threading

from daemons import PATIENCE, until
from farpam.service import importing
from farpam.service.config import load_config
from farpam.service.daemon import Daemon


def test_a_step_that_hangs_shows_while_it_does(site, monkeypatch):
    monkeypatch.setattr(importing, "_STALLED_AFTER", 0.05)
    site.append([("x", "a", 1)])
    may_go_on = threading.Event()
    config = load_config(None, {"inbox": site.inbox, "state": site.state})
    with Daemon(config, once=True) as daemon:
        daemon.store.on_added.append(lambda events: may_go_on.wait(PATIENCE))
        scheduler = importing.ImportScheduler(daemon.store, daemon.inbox, config, once=True)

        def problems():
            return [problem.text for problem in scheduler.problems() if problem.text]

        writer = threading.Thread(target=scheduler.advance)
        writer.start()
        assert "no progress" in until(problems)[0]
        may_go_on.set()
        writer.join()
        while scheduler.has_work:
            scheduler.advance()
        assert problems() == []
