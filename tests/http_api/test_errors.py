"""An error over HTTP has its fields apart, and the client can rebuild one that a command raised."""

import pytest

from clients import CSV, unix_client
from daemons import HEADER, Site
from farpam.client import ask_daemon
from farpam.service.http import limits
from farpam_core.errors import OptionError
from farpam_storage.state import State

pytestmark = pytest.mark.unchecked


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("errors")) as site:
        site.append([("pump", "leak", 1)])
        yield site.start()


def test_a_wrong_parameter_is_named(running):
    with unix_client(running) as client:
        error = client.get("/v1/rejects?limit=many").json()
    assert set(error) == {"error", "kind", "option", "cause", "remedy"}
    assert (error["kind"], error["option"]) == ("option", "limit")
    assert error["error"].startswith(f"limit: {error['cause']}")


def test_the_remedy_is_apart_from_the_cause(running):
    with unix_client(running) as client:
        too_large = client.post("/v1/events", content=HEADER + "\n" * limits.BODY_BYTES, headers=CSV).json()
        no_route = client.get("/nowhere").json()
    assert too_large == {
        "error": "a body can be 16 MB, unzipped: send smaller batches",
        "kind": "request",
        "option": None,
        "cause": "a body can be 16 MB, unzipped",
        "remedy": "send smaller batches",
    }
    assert (no_route["cause"], no_route["remedy"]) == ("Not Found", None)


def test_the_client_knows_which_option_was_wrong(running):
    with pytest.raises(OptionError) as raised:
        ask_daemon(State(running.state), "reimport", {"keep_missing": "perhaps"})
    assert raised.value.option == "keep_missing"


def test_the_client_can_still_tell_options_from_data(running):
    with pytest.raises(OptionError) as raised:
        ask_daemon(State(running.state), "reimport", {"source": ["{min_support}"]})
    assert "there is no source '{min_support}'" in str(raised.value)
    assert "min_support" not in raised.value.message.without_data()


def test_a_refused_reimport_names_its_options_as_flags(running, cli):
    running.append([("pump", "trip", 2)], name="gone.csv")
    running.settled()
    (running.inbox / "gone.csv").unlink()
    said = cli("reimport", "--state", running.state, status=1).stderr
    assert "give --keep-missing or --drop-missing" in said
