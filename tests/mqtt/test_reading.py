"""What messages give, with no broker."""

import json
import random

import pytest

from farpam_storage.formats.inputs.messages import Delivery, read_messages
from farpam_storage.formats.options import ReadOptions
from farpam_storage.sources import Source
from farpam_storage.state import State
from farpam_storage.store import rejects
from farpam_storage.store.writer import Store

pytestmark = pytest.mark.unchecked

NOW = 1_773_468_000 * 10**6
BY_TOPIC = {"entity": "@topic2", "event": "value", "time": "@arrival"}
READINGS = {"entity": "@topic2", "event": "@topic3", "value": "value", "time": "@arrival"}


def deliveries(*payloads, topic="plant/pump1/temp"):
    encoded = [each if isinstance(each, bytes) else each.encode() for each in payloads]
    return [Delivery(number, topic, payload, NOW + number) for number, payload in enumerate(encoded, 1)]


def read(*payloads, dated=None, **options):
    return read_messages(deliveries(*payloads), ReadOptions.parse(options), dated=dated)


def rows_of(batch):
    events, readings = batch.events, batch.readings
    rows = list(zip(events.entity.tolist(), events.label.tolist(), events.earliest.tolist(), strict=True))
    if readings:
        columns = (readings.entity, readings.signal, readings.time, readings.value)
        rows += zip(*(column.tolist() for column in columns), strict=True)
    return sorted(rows)


@pytest.mark.parametrize(
    ("payload", "label"),
    [
        ("ON", "ON"),
        (" door open\n", "door open"),
        ('"caf\\u00e9"', "café"),
        ("007", "007"),
        ("true", "true"),
        (b"ON\0", "ON"),
        ('\N{BYTE ORDER MARK}{"value": "ON"}', "ON"),
        ('[{"value": "ON"}]', "ON"),
        ('{"value": "ON", "@topic2": "other", "@arrival": 5}', "ON"),
    ],
)
def test_a_bare_payload_is_the_column_value(payload, label):
    assert rows_of(read(payload, **BY_TOPIC)) == [("pump1", label, NOW + 1)]


def test_levels_of_the_topic_name_readings_and_choose_rows():
    batch = read("21.5", "true", "null", "3 bar", **READINGS, where="@topic=plant/*")
    assert [(row[1], row[3]) for row in rows_of(batch)] == [("temp", 21.5), ("temp", 1), ("temp", 3)]
    assert not batch.n_rejected
    left_out = read("1", "{}", **READINGS, where="@topic1=office")
    assert (rows_of(left_out), left_out.n_rejected) == ([], 0)


@pytest.mark.parametrize(
    "more", [{"time_unit": "ms"}, {"time_format": "%d/%m/%Y"}, {"timezone": "Asia/Tokyo"}]
)
def test_the_arrival_is_the_same_under_any_option_of_times(more):
    assert rows_of(read("ON", **BY_TOPIC, **more)) == [("pump1", "ON", NOW + 1)]


def test_no_usual_name_or_glob_finds_the_topic_or_the_arrival():
    assert rows_of(read('{"machine": "a", "alarm": "b", "ts": 5}')) == [("a", "b", 5 * 10**6)]
    batch = read('{"a": 1, "topic": 2}', entity="@topic2", time="@arrival", signal="*")
    assert [row[1] for row in rows_of(batch)] == ["a", "topic"]
    assert not batch.warnings


@pytest.mark.parametrize(
    ("options", "advice"),
    [({}, "@arrival"), ({"time": "@arrival"}, "@topic2"), ({"time": "@arrival", "entity": "@none"}, "value")],
)
def test_a_reject_says_what_to_set(options, advice):
    (reject,) = read("ON", **options).rejects
    assert advice in reject.reason.partition("The columns are")[0]
    assert reject.text == "plant/pump1/temp ON"


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"\xff\xfe", "not UTF-8"),
        (b"a\0b", "not text"),
        ('{"code": "a", "time"', "not JSON"),
        ("[" * 5000, "nested too deeply"),
        ("[1, 2]", "not an object"),
        ('{"time": "2026-03-14 06:00"}', "no column is named 'code'"),
        ('{"code": "a", "time": 17}', "time_unit"),
        ('{"code": "a", "time": "soon"}', "'soon'"),
        ("x" * (2**20 + 1), "longer than 1 MiB"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_bad_payload_is_one_reject_of_its_entity(payload, reason):
    good = '{"code": "a", "time": "2026-03-14 06:00"}'
    batch = read(good, payload, good, entity="@topic2", event="code", dated=True)
    (reject,) = batch.rejects
    assert reason in reject.reason
    assert (reject.line, reject.entity, len(batch.events), batch.n_rows) == (2, "pump1", 2, 3)


def test_an_empty_payload_is_no_row():
    assert read("", " \n", "[]", **BY_TOPIC).n_rows == 0


def test_times_of_the_kind_that_the_store_lacks_are_rejects():
    number, date = '{"value": "a", "time": 1773468000}', '{"value": "a", "time": "2026-03-14 06:00", "b": 1}'
    options = {"entity": "@topic2", "event": "value"}
    assert [reject.line for reject in read(number, date, date, **options).rejects] == [1]
    assert [reject.line for reject in read(number, date, date, **options, dated=False).rejects] == [2, 3]
    (reject,) = read(number, **options, time_unit="s", dated=False).rejects
    assert "the store holds plain numbers" in reject.reason


def test_a_start_in_the_batch_makes_a_completion_an_end():
    start, end = (
        '{"value": "weld", "lifecycle": "start"}',
        '{"value": "weld", "lifecycle": "complete", "a": 1}',
    )
    assert [row[1] for row in rows_of(read(start, end, **BY_TOPIC))] == ["weld:end", "weld:start"]


TIMES = ["2026-03-14 06:00:01", "2026-03-14T07:00:02+01:00", "03/04/2026 10:00", "13/04/2026 10:00", 17, None]
VALUES = [1, 2.5, "1,5", "1,234", "20 °C", "70 °F", "ok", "", True, [1], {"x": 1}, "\ud800", 1e999]
CELLS = {"time": TIMES, "ts": TIMES, "date": ["2026-03-15"], "uncertainty": ["1s", "x"], "a": VALUES}
CELLS |= {"value": VALUES, "event": ["hot", "", 7], "label": ["cold"], "machine": ["m1", "m2"]}


def random_payload(rng, shapes):
    if rng.random() < 0.1:
        return rng.choice([rng.randbytes(4), b"1,234", b"1.5", b"[{}, 3]", b'{"a":'])
    rows = [{key: rng.choice(CELLS[key]) for key in rng.choice(shapes)} for _ in range(rng.choice([1, 1, 2]))]
    return json.dumps(rows if len(rows) > 1 else rows[0])


@pytest.mark.parametrize(
    "given",
    [{}, BY_TOPIC, READINGS, {"entity": "@topic2", "signal": "*"}, {"signal": "a", "time": "@arrival"}],
)
def test_a_batch_gives_what_its_messages_give_alone_and_can_be_stored(given, tmp_path):
    source = Source(read=ReadOptions.parse(given))
    rng = random.Random(1)
    with Store(State(tmp_path / "st")) as store:
        for _ in range(25):
            shapes = [[key for key in CELLS if rng.random() < 0.6] for _ in range(2)]
            messages = deliveries(*(random_payload(rng, shapes) for _ in range(12)))
            together = read_messages(messages, source.read, dated=True)
            alone = [read_messages([each], source.read, dated=True) for each in messages]
            assert rows_of(together) == sorted(row for batch in alone for row in rows_of(batch))
            assert together.rejects == [reject for batch in alone for reject in batch.rejects]
            store.post(source, together)


@pytest.mark.parametrize(
    ("entity", "name"), [("@topic2", "12"), ("@topic", "plant/12/a"), ("machine", "plant")]
)
def test_forgetting_finds_a_name_that_is_only_in_the_topic(tmp_path, entity, name):
    source = Source(read=ReadOptions.parse(BY_TOPIC | {"entity": entity}))
    payloads = [b"\xff", '{"value": ', '{"other": 1}']
    messages = deliveries(*payloads, topic="plant/12/a")
    others = deliveries(*payloads, topic="site/13/a")
    with Store(State(tmp_path / "st")) as store:
        store.post(source, read_messages(messages, source.read))
        store.post(source, read_messages(others, source.read))
        store.forget(name)
        store.post(source, read_messages(messages[:2], source.read))
        assert [reject.text.split()[0] for reject in rejects.listed(store)] == ["site/13/a"] * 3
