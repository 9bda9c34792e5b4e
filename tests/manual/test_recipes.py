"""The recipes of docs/feeds.md give the daemon the events that they give `farpam events`.

test_docs.py checks those events against the page.
"""

import re
import shlex
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "feeds.md").read_text()
FILES = dict(re.findall(r"^```\w+ file=(\S+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))
COMMANDS = re.findall(r"^\$ farpam events (.*) --format csv", re.sub(r" \\\n +", " ", PAGE), re.MULTILINE)
RECIPES = {name: options for name, *options in map(shlex.split, COMMANDS)}


@pytest.mark.parametrize("name", sorted(FILES.keys() - {"unclear.csv"}))
def test_the_daemon_stores_what_a_recipe_shows(name, cli, tmp_path, monkeypatch):
    inbox, state = tmp_path / "inbox", tmp_path / "state"
    inbox.mkdir()
    monkeypatch.chdir(inbox)
    (inbox / name).write_text(FILES[name])
    shown = cli("events", name, *RECIPES[name], "--format", "csv").stdout.splitlines()
    cli("run", "--once", "--inbox", inbox, "--state", state, *RECIPES[name])
    stored = cli("events", "--state", state, "--format", "csv").stdout.splitlines()
    assert len(shown) > 1
    assert sorted(stored) == sorted(shown)
