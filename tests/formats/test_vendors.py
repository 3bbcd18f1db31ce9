"""What is particular to each vendor. test_one_shop.py covers the common paths."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.decoding import decode_event
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.files import read_files
from aislewise.schemas.formats.topics import translate
from aislewise.schemas.settings import load_settings
from tests.formats.reading import collected, read, settings_from
from tests.formats.small_shop import enriched, jsonl, write

EXAMPLES = Path(__file__).parents[2] / "examples" / "formats"
MAPPED = load_settings(EXAMPLES / "backend.toml", {})
SAMPLES = sorted(path for path in EXAMPLES.iterdir() if path.suffix != ".toml")


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_the_examples_are_recognised(path):
    found = collected(read_files([path], None, MAPPED))
    assert found.events and not found.faults
    assert found.format == "items" or path.name.startswith(found.format)


def test_segment_identities(tmp_path):
    calls = [
        {"type": "identify", "userId": "1", "anonymousId": "b", "traits": {"gender": None}},
        {"type": "identify", "userId": "2", "context": {"traits": {"name": "Ada King"}}},
        {"type": "alias", "userId": "1", "previousId": "c"},
        {"type": "delete", "userId": "2"},
        {"type": "identify", "anonymousId": "b"},
        {"type": "track", "userId": "1", "event": "Cart Viewed", "properties": {"products": 3}},
    ]
    found = read(tmp_path, calls)
    assert found.events == [
        {"type": "user", "user_id": "1", "gender": None, "anonymous_id": "b"},
        {"type": "user", "user_id": "2", "first_name": "Ada King"},
        {"type": "user", "user_id": "1", "anonymous_id": "c"},
        {"type": "erase", "user_id": "2"},
    ]
    assert found.skipped == {"identify without a userId": 1, "Cart Viewed": 1}


def segment_order(*products, event="Order Completed"):
    properties = {"order_id": "o", "products": list(products)}
    return {"type": "track", "event": event, "userId": "1", "properties": properties}


def test_a_faulty_part_is_reported_and_holds_no_other_back(tmp_path):
    batch = {"batch": [segment_order(), segment_order({"name": "?"}, {"product_id": "a"})]}
    found = read(tmp_path, [batch])
    assert [event["item_id"] for event in found.events] == ["a"]
    assert [json.loads(fault.record) for fault in found.faults] == [batch]


def test_a_refunded_product_with_no_id_does_not_cancel_the_order(tmp_path):
    found = read(tmp_path, [segment_order({"name": "?"}, event="Order Refunded")])
    assert (found.events, len(found.faults)) == ([], 1)


def test_settings_choose_the_sku_and_the_client(tmp_path):
    config = '[input]\nprefer_sku = true\nclient_id = "north"'
    order = segment_order({"product_id": "a", "sku": "a-S"})
    (event,) = read(tmp_path, [order], config=config).events
    assert (event["item_id"], event["client_id"]) == ("a-S", "north")


def test_ga4_client_id_is_a_browser_and_a_login_links_it(tmp_path):
    events = [{"name": "login"}, {"name": "scroll", "params": {"items": 0}}]
    found = read(tmp_path, [{"client_id": "1.2", "user_id": "u", "events": events}])
    assert found.events == [{"type": "user", "user_id": "u", "anonymous_id": "1.2"}]
    assert found.skipped == {"scroll": 1}


def test_ga4_rows_without_consent_or_an_item_id(tmp_path):
    row = {"event_name": "view_item", "user_pseudo_id": None, "items": [{"item_id": "(not set)"}]}
    found = read(tmp_path, [row, row | {"user_pseudo_id": "1.2"}])
    assert (found.events, found.skipped) == ([], {"view_item without a visitor's id": 1})
    assert [fault.position for fault in found.faults] == [2]


def test_snowplow_older_transaction_items(tmp_path):
    common = {0: "<shop>", 3: "2025-03-10 09:00:00.000", 12: "u", 15: "b"}
    item = {5: "transaction_item", 67: "o", 68: "007", 72: "2"}
    text = enriched(common | item) + enriched(common | {5: "page_view"}) + "a\tb\n"
    found = read(tmp_path, text, "events.tsv")
    assert found.events == [
        {"type": "purchase", "ts": common[3], "item_id": "007", "order_id": "o", "quantity": 2}
        | {"user_id": "u", "anonymous_id": "b"}
    ]
    assert (found.skipped, "131 columns" in found.faults[0].reason) == ({"page_view": 1}, True)


LINE = {"id": 5, "product_id": 10, "variant_id": 11, "quantity": 1}
ORDER = {"id": 1, "customer": {"id": 7}, "user_id": 99, "line_items": [LINE]}
REFUND = {"id": 2, "order_id": 1, "user_id": 99}
REFUND["refund_line_items"] = [{"quantity": 1, "line_item": LINE}]


def test_a_shopify_refund_finds_its_customer_in_a_later_file(tmp_path):
    paths = write({"a.jsonl": jsonl([REFUND]), "b.json": json.dumps({"order": ORDER})}, tmp_path)
    found = collected(read_files(paths, None, settings_from(tmp_path)))
    assert found.of("refund") == [
        {"type": "refund", "user_id": "7", "order_id": 1, "item_id": 10, "quantity": 1}
    ]
    assert "give the order too" in read(tmp_path, [REFUND]).faults[0].reason


def test_on_a_topic_a_shopify_refund_asks_for_the_webhook_that_works(tmp_path):
    settings = settings_from(tmp_path, '[input.topics]\npurchases = "shopify"')
    records = [json.dumps(body).encode() for body in (REFUND, ORDER | {"refunds": [REFUND]})]
    batch = translate(Batch(Origin(role="purchases"), records, [0, 1], [0, 0]), settings)
    found = collected([batch])
    assert ["orders/updated in place of refunds/create" in f.reason for f in found.faults] == [True]
    assert found.of("refund") == [
        {"type": "refund", "user_id": 7, "order_id": 1, "item_id": 10, "quantity": 1}
    ]


@pytest.mark.parametrize(
    ("change", "types", "skipped"),
    [
        ({"cancelled_at": "2025-01-01"}, ["purchase", "refund"], []),
        ({"refunds": [{"refund_line_items": []}]}, ["purchase"], ["refund of money only"]),
        ({"refunds": [{"refund_line_items": [{"line_item_id": 5}]}]}, ["purchase", "refund"], []),
        ({"test": True}, [], ["test order"]),
        ({"customer": None}, [], ["order without a customer"]),
        ({"line_items": [{"title": "Tip"}]}, [], ["line without a product"]),
        ({"abandoned_checkout_url": None}, [], ["checkout, draft or fulfilment"]),
    ],
)
def test_shopify_orders(change, types, skipped, tmp_path):
    found = read(tmp_path, [ORDER | change])
    assert ([event["type"] for event in found.events], list(found.skipped)) == (types, skipped)


def test_only_a_shopify_redaction_erases(tmp_path):
    about = {"shop_domain": "shop.example", "customer": {"id": 7}}
    found = read(tmp_path, [about | {"orders_to_redact": []}, about | {"orders_requested": []}])
    assert found.events == [{"type": "erase", "user_id": 7}]


def test_an_atom_feed(tmp_path):
    text = """<feed xmlns="http://www.w3.org/2005/Atom" xmlns:g="http://base.google.com/ns/1.0">
    <title>Shop</title>
    <entry><id>tag:1</id><g:id>007</g:id><title><![CDATA[Tee & cap]]></title><summary>Soft</summary>
    <g:shipping><g:title>Post</g:title></g:shipping><g:age_group>kids</g:age_group></entry>
    <entry><title>No id</title></entry></feed>"""
    found = read(tmp_path, text, "feed.xml")
    facts = {"title": "Tee & cap", "description": "Soft", "age_group": "kids"}
    assert found.events == [{"type": "item", "item_id": "007"} | facts]
    assert (found.lines, found.faults[0].position) == ([3], 5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE r [<!ENTITY a "aa">]><rss><item>&a;</item></rss>', "entities"),
        ("<rss>\n<item></rss>", "line 2"),
        ("<html><p>Log in</p></html>", "not a product feed"),
    ],
)
def test_xml_that_is_no_feed(text, cause, tmp_path):
    with pytest.raises(AislewiseError, match=cause):
        read(tmp_path, text, "feed.xml")


ODD = st.sampled_from(
    [None, True, 0, -1, 1.5, 1e300, 10**30, "", "x", "1e99", [], [None], [[]], {}]
)
RECORDS = [
    (path.stem.partition("-")[0], json.loads(line))
    for path in EXAMPLES.glob("*.jsonl")
    for line in path.read_text().splitlines()
]


def spoiled(value, data):
    if not (isinstance(value, dict | list) and value) or data.draw(st.integers(0, 9)) == 9:
        return data.draw(ODD)
    copy = value.copy()
    at = data.draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    copy[at] = spoiled(copy[at], data)
    return copy


@settings(max_examples=600)
@given(st.sampled_from(sorted(RECORDS, key=str)), st.data())
def test_an_odd_value_anywhere_is_read_counted_or_reported(sample, data):
    format, record = sample
    own = replace(MAPPED, input=replace(MAPPED.input, topics={"browse": format}))
    raw = json.dumps(spoiled(record, data)).encode()
    batch = translate(Batch(Origin(role="browse"), [raw], [4], [0]), own)
    assert batch.values or batch.skipped or batch.faults
    assert all(map(decode_event, batch.values))
