"""A shop's own layout, and dead letters that are read again once it is mended."""

import json

import pytest

from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.topics import read_again, translate
from tests.formats.reading import collected, read, settings_from

ORDERS = """
[input.mappings.orders]
type = "purchase"
fields = { user_id = "buyer.id", item_id = "products[].code", order_id = "number" }
"""
ORDER = {"products": [{"code": "a"}, {"code": "b"}], "number": 1, "buyer": {"id": "007"}}
BOUGHT = [{"type": "purchase", "user_id": "007", "order_id": 1, "item_id": item} for item in "ab"]


def test_a_list_fans_out(tmp_path):
    assert read(tmp_path, [ORDER], config=ORDERS).events == BOUGHT


def test_a_list_of_ids_fans_out_and_a_ranking_does_not(tmp_path):
    config = """[input.mappings]
    basket = { type = "purchase", fields = { item_id = "skus[]" } }
    ranking = { type = "recommendation", fields = { items = "hits[].id" } }"""
    basket = read(tmp_path, [{"user_id": 1, "skus": ["a", "b"]}], config=config)
    assert [event["item_id"] for event in basket.events] == ["a", "b"]
    request = {"request_id": "r", "user_id": 1, "hits": [{"id": "a"}, {"id": "b"}]}
    assert read(tmp_path, [request], config=config).events[0]["items"] == ["a", "b"]


def test_a_table_needs_only_its_unusual_columns_and_values(tmp_path):
    config = """[input.mappings.kunden]
    fields = { user_id = "Kunde Nr.", gender = "Anrede", client_id = "" }
    values.gender = { 1 = "male", 2 = "female" }"""
    found = read(tmp_path, "kunde nr;ANREDE;first_name;client_id\n007;2;Ada;x", config=config)
    assert found.events == [
        {"type": "user", "user_id": "007", "gender": "female", "first_name": "Ada"}
    ]


def test_a_mapped_column_that_is_missing_is_named(tmp_path):
    with pytest.raises(AislewiseError, match=r"user_id from 'buyer\.id'"):
        read(tmp_path, "user_id,sku\n1,a", format="orders", config=ORDERS)


def test_a_dead_letter_is_read_once_the_mapping_is_mended(tmp_path):
    found = read(tmp_path, [ORDER], format="orders", config=ORDERS.replace("buyer.id", "user.id"))
    (fault,) = found.faults
    assert (
        collected([read_again(fault.record, found.format, settings_from(tmp_path, ORDERS))]).events
        == BOUGHT
    )


def test_a_row_is_read_again_without_its_file(tmp_path):
    found = read(tmp_path, "type,user_id,item_id,ts,gift\npurchase,1,a,31.01.2024,ja")
    config = '[input.mappings.mine]\nfields.gift = "gift"\nvalues.gift = { ja = true }'
    again = read_again(found.faults[0].record, found.format, settings_from(tmp_path, config))
    assert collected([again]).events == [
        {
            "type": "purchase",
            "user_id": "1",
            "item_id": "a",
            "ts": "2024-01-31T00:00:00",
            "gift": True,
        }
    ]


def test_a_topic_keeps_offsets_and_times_and_passes_native_events(tmp_path):
    settings = settings_from(tmp_path, ORDERS + '[input.topics]\npurchases = "orders"')
    erase = {"type": "erase", "user_id": "007"}
    values = [json.dumps(ORDER).encode(), b"{", json.dumps(erase).encode()]
    batch = translate(Batch(Origin(role="purchases"), values, [5, 6, 7], [50, 60, 70]), settings)
    assert collected([batch]).events == [*BOUGHT, erase]
    assert (batch.positions, batch.times, batch.faults[0].position) == ([5, 5, 7], [50, 50, 70], 6)
    native = Batch(Origin(role="browse"), values, [5, 6, 7], [50, 60, 70])
    assert translate(native, settings) is native


@pytest.mark.parametrize(
    "config",
    [
        '[input.topics]\norders = "ga4"',
        '[input.mappings.m.fields]\nuser = "a"',
        '[input.mappings.m.fields]\nitem_id = "a[].b[].c"',
        '[input]\nencoding = "klingon"',
    ],
)
def test_bad_settings(config, tmp_path):
    with pytest.raises(AislewiseError, match="Bad setting"):
        settings_from(tmp_path, config)


@pytest.mark.parametrize(
    "content",
    [
        "action,user_id,sku,qty\ncart,1,a,1\npaid,1,b,1",
        [
            {"action": action, "user_id": 1, "sku": sku, "qty": 1}
            for action, sku in [("cart", "a"), ("paid", "b")]
        ],
    ],
)
def test_renamed_types_in_a_column_with_a_usual_name(content, tmp_path):
    config = '[input.mappings.m]\nfields.quantity = "qty"\nvalues.type.paid = "purchase"'
    found = read(tmp_path, content, config=config)
    assert ([event["item_id"] for event in found.events], found.skipped) == (["b"], {"cart": 1})


def test_a_mapping_of_values_alone_applies_where_its_fields_are(tmp_path):
    config = '[input.mappings.m.values]\ngender = { 1 = "male" }'
    assert read(tmp_path, "customer_id,sex\n7,1", config=config).events[0]["gender"] == "male"
    assert read(tmp_path, "sku,title\n7,Tee", config=config).format == "items"
