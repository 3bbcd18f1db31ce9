import json
import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aislewise.cli.simulation.shop import Recipe, SimulatedShop
from aislewise.schemas import limits
from aislewise.schemas.decoding import decode_event
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.events import INPUT_TOPICS
from aislewise.schemas.times import parse_time
from aislewise.streams.packing import MESSAGE_BYTES
from tests.scenario import (
    T0,
    EmbeddedShop,
    encoded,
    erase,
    item,
    override,
    purchase,
    refund,
    request,
    user,
    view,
)


def nested(depth):
    return b'{"type":"view","user_id":1,"item_id":1,"x":%b%b}' % (b"[" * depth, b"]" * depth)


BAD = {
    "not JSON": [b"{", b"\xff\xfe", b'{"type":"view","item_id":"\xff"}', b"NaN"],
    "not a JSON object": [b"[]", b"7", b"null"],
    "no type": [{"item_id": 1, "user_id": 1}],
    "unknown type": [{"type": "click"}, {"type": ["view"]}],
    "neither a user_id": [view(None, 1), purchase("", 1), request(None, [])],
    "neither an order_id": [refund(1)],
    "item_id": [view(1, ""), view(1, None), view(1, True), view(1, "x" * 257), view(1, 1.5)],
    "exact integer": [view(1.2345678901234568e18, 1)],
    "length <= 256": [view(10**400, 1)],
    "control character": [view("a\x1fb", 1), request(1, ["a\nb"]), view(1, 1, client_id="\0")],
    "time": [
        view(1, 1, ts="yesterday"),
        view(1, 1, ts=-1),
        view(1, 1, ts=1e30),
        erase(1, ts="nan"),
    ],
    "a year ahead": [user(1, "male", ts="2999-01-01"), item(1, ts="2999-01-01")],
    "quantity": [purchase(1, 1, quantity=-1), purchase(1, 1, quantity="many")],
    "not male, female": [override(1, "blue")],
    "items": [request(1, list(range(limits.LIST_LENGTH + 1))), request(1, "abc")],
    "category is longer": [view(1, 1, category="a" * 1500), item(1, category=["a" * 600] * 2)],
    "nested deeper": [nested(limits.NESTING), nested(5_000)],
    "larger than": [view(1, 1, x="x" * limits.EVENT_BYTES), request(1, ["x" * 200] * 2_000)],
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_record_is_dead_lettered_with_its_cause(cause):
    letters = EmbeddedShop().send(*map(encoded, BAD[cause])).read("dead-letters")
    assert [cause in letter["reason"] for letter in letters] == [True] * len(BAD[cause]), letters
    assert all(len(json.dumps(letter)) < MESSAGE_BYTES for letter in letters)


@pytest.mark.parametrize(
    "event",
    [
        purchase("u", 1, quantity="2", gift="false") | {"type": "Purchase"},
        purchase("u", 1, quantity="", anonymous_id="", order_id=None, ts=""),
        purchase("u", 1.0, unknown={"a": [1, "[" * 500]}),
        purchase("u", "1", ts="2999-01-01"),
    ],
)
def test_a_loosely_written_event_counts(event):
    assert EmbeddedShop().send(user("u", "male"), event).buyers("1") == (1, 0)


def test_a_long_number_keeps_its_digits():
    shop = EmbeddedShop().send(user(10**19 - 1, "male"), purchase("9" * 19, 10**30 + 1))
    assert shop.buyers(str(10**30 + 1)) == (1, 0)


def test_the_limits_themselves_are_allowed():
    events = [nested(limits.NESTING - 1), view("é" * 256, 1), request(1, list(range(5_000)))]
    assert EmbeddedShop().send(events).read("dead-letters") == []


def test_a_topic_implies_its_first_type_and_carries_any_other():
    for role, types in INPUT_TOPICS.items():
        untyped = b'{"user_id":1,"item_id":1,"request_id":1,"items":[]}'
        assert type(decode_event(untyped, role)) is types[0]
        assert decode_event(encoded(erase(1)), role).__struct_config__.tag == "erase"


@pytest.mark.parametrize(
    "spelling",
    [T0, T0 / 1000, T0 // 1000, str(T0), "2026-01-01", "20260101", "2026-01-01T01:00:00+01:00"],
)
def test_spellings_of_one_time(spelling):
    assert parse_time(spelling) == T0


def test_events_with_no_time_keep_the_order_of_their_lines():
    events = [
        user("u", "male"),
        user("u", "female"),
        purchase("u", "x"),
        refund("u", item_id="x"),
        purchase("u", "x"),
    ]
    assert EmbeddedShop().send([event | {"ts": None} for event in events]).buyers("x") == (0, 1)


SEEDS = [
    view(1, 1, session_id=1, category=["a"], anonymous_id=1),
    purchase(1, 1, order_id=1, quantity=1, gift=False),
    refund(1, order_id=1, item_id=1, quantity=1),
    user(1, "f", first_name="Ada", birth_year=1990, shops_for="men", consent=True, anonymous_id=1),
    item(1, "Tee", description="", category="a", gender="m", age_group="", variant_ids=[2]),
    item(2, product_id=1),
    override(1, "male", author="a", reason="b", expires=T0),
    request(1, [1], limit=1, context_item_id=1, mode="drop"),
]
odd_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**70), 2**70)
    | st.floats()
    | st.text(st.characters(), max_size=8)
    | st.sampled_from(
        ["", " ", "0001-01-01T00:00+23:59", "9999-12-31T23:59:59Z", "inf", "1e999", 0]
    ),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(st.text(max_size=2), values),
    max_leaves=4,
)


@st.composite
def mutants(draw):
    event = dict(draw(st.sampled_from(SEEDS)))
    for name in draw(st.lists(st.sampled_from([*event, "client_id"]), max_size=2)):
        event[name] = draw(odd_values)
    raw = json.dumps(event).encode()
    at = draw(st.integers(0, 4 * len(raw)))
    return raw if at >= len(raw) else raw[:at] + draw(st.binary(max_size=3)) + raw[at + 1 :]


@settings(max_examples=300)
@given(st.lists(mutants(), min_size=5, max_size=10))
def test_fuzzed_records_never_stop_the_pipeline_and_validation_agrees_with_it(records):
    def is_unreadable(raw):
        try:
            decode_event(raw)
        except Unreadable:
            return True
        return False

    shop = EmbeddedShop().send(records)
    dead = [letter["line"] for letter in shop.read("dead-letters")]
    assert dead == [line for line, raw in enumerate(records, 1) if is_unreadable(raw)]


RUN_WITH_CAPS = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from aislewise.cli.main import main
try:
    main()
finally:
    status = dict(line.split(":") for line in open("/proc/self/status"))
    print(int(status["VmHWM"].split()[0]) // 1024)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_ten_thousand_bad_records_change_nothing_for_the_good_ones(tmp_path):
    rng = random.Random(5)
    good = [encoded(e) for e in SimulatedShop(Recipe(users=500, visits_a_day=800)).history(1)]
    kinds = [encoded(record) for records in BAD.values() for record in records]
    small = [raw for raw in kinds if len(raw) < 20_000]
    bad = kinds * 50 + rng.choices(small, k=10_000 - 50 * len(kinds))
    is_bad = rng.sample([False] * len(good) + [True] * len(bad), len(good) + len(bad))
    sources = iter(good), iter(bad)
    mixed = [next(sources[which]) for which in is_bad]

    def run(name, lines):
        file, out = tmp_path / f"{name}.jsonl", tmp_path / name
        file.write_bytes(b"\n".join(lines))
        arguments = ["run", file, "--format", "native", "--state", out / "state", "--out", out]
        printed = subprocess.check_output([sys.executable, "-c", RUN_WITH_CAPS, *arguments])
        return out, int(printed.split()[-1])

    (alone, _), (together, megabytes) = run("alone", good), run("together", mixed)
    letters = map(json.loads, (together / "dead-letters.jsonl").read_bytes().splitlines())
    lines = sorted(letter["line"] for letter in letters if letter["reason"])
    assert lines == [line for line, which in enumerate(is_bad, 1) if which]
    assert megabytes < 400
    for name in ("item-tags.jsonl", "balance.jsonl", "user-tags.jsonl"):
        assert (together / name).read_text() == (alone / name).read_text()
