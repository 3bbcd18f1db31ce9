"""Tables known by their columns."""

import pytest

from aislewise.schemas.errors import AislewiseError
from tests.formats.reading import read


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.csv", "customer_id,sex\n1,F", "users"),
        ("a.csv", "id,first_name,type\n1,Ada,retail", "users"),
        ("customers.csv", "id,name,gender\n1,Ada King,F", "users"),
        ("a.csv", "id,name,gender,price\n1,Tee,Men,9", "items"),
        ("a.csv", "sku,title,tag\n1,Tee,sale", "items"),
        ("a.csv", "sku,title,tag\n1,Tee,Women", "overrides"),
        ("a.csv", "user_id,sku,order_id,type\n1,a,o1,Gloves", "purchases"),
        ("orders.csv", "user_id,sku\n1,a", "purchases"),
        ("returns.csv", "user_id,sku,order_id\n1,a,o1", "refunds"),
        ("a.csv", "user_id,sku,session_id\n1,a,s1", "views"),
        ("a.csv", "user_id,sku,action\n1,a,cart\n1,a,buy", "events"),
    ],
)
def test_kinds(name, text, kind, tmp_path):
    found = read(tmp_path, text, name)
    assert (found.format, found.faults) == (kind, [])


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("user_id,item_id\n1,a", "--format purchases or --format views"),
        ("id,gender\n1,F", "Pass --format with one of users, items"),
        ("item_id,tag,source,score\n1,male,buyers,0.9", "--format overrides"),
        ("user_id,gender,Gender\n1,F,M", "Two columns"),
        ("Name,Email,Lineitem name,Lineitem sku\n#1,a@example.com,Tee,t", "names the customer"),
        ("", "is empty"),
    ],
)
def test_a_table_in_doubt_is_refused_with_what_to_do(text, advice, tmp_path):
    with pytest.raises(AislewiseError, match=advice):
        read(tmp_path, text)


def test_format_says_what_the_rows_are(tmp_path):
    assert read(tmp_path, "id,gender\n1,F", format="users").of("user")
    assert read(tmp_path, "id,gender\n1,F", format="items").of("item")
    with pytest.raises(AislewiseError, match="No column gives the item_id"):
        read(tmp_path, "user_id,thing\n1,a", format="purchases")


def test_a_visitor_is_anonymous_and_other_events_are_counted(tmp_path):
    text = "timestamp,visitorid,event,itemid,transactionid\n"
    text += (
        "1500000000000,5,view,9,\n1500000001000,5,addtocart,9,\n1500000002000,5,transaction,9,77"
    )
    found = read(tmp_path, text)
    own = {"anonymous_id": "5", "item_id": "9"}
    assert found.events == [
        {"type": "view", "ts": 1500000000000} | own,
        {"type": "purchase", "ts": 1500000002000, "order_id": "77"} | own,
    ]
    assert found.skipped == {"addtocart": 1}


def test_a_dotted_category_code_has_levels(tmp_path):
    text = "event_type,product_id,category_code,user_id,user_session\nview,1,apparel.shoes,2,s"
    (view,) = read(tmp_path, text).of("view")
    assert (view["category"], view["user_id"], view["session_id"]) == (
        ["apparel", "shoes"],
        "2",
        "s",
    )


def test_purchases_describe_each_item_once(tmp_path):
    found = read(tmp_path, "user_id,sku,qty,title\n1,a,1,Tee\n2,a,1,Tee\n3,b,1,")
    assert len(found.of("purchase")) == 3
    assert found.of("item") == [{"type": "item", "ts": 0, "item_id": "a", "title": "Tee"}]


def test_whose_gender_it_is_follows_from_the_rows(tmp_path):
    header = "user_id,sku,qty,gender\n"
    of_buyers = read(tmp_path, header + "1,a,1,F\n1,b,1,F\n2,a,1,M")
    assert {user["user_id"]: user["gender"] for user in of_buyers.of("user")} == {
        "1": "F",
        "2": "M",
    }
    of_items = read(tmp_path, header + "1,a,1,F\n1,b,1,M\n2,a,1,F")
    assert {item["item_id"]: item["gender"] for item in of_items.of("item")} == {"a": "F", "b": "M"}
    assert "user_gender or item_gender" in read(tmp_path, header + "1,a,1,F").faults[0].reason


def test_credit_notes_and_returned_lines_are_refunds(tmp_path):
    text = "user_id,sku,order_id,qty,status\n1,a,C9,-2,\n1,b,7,1,Returned\n1,c,,1,cancelled"
    found = read(tmp_path, text)
    assert found.events == [
        {"type": "refund", "user_id": "1", "item_id": "a", "quantity": 2},
        {"type": "refund", "user_id": "1", "item_id": "b", "order_id": "7", "quantity": 1},
    ]
    assert found.skipped == {"cancelled purchase": 1}


def test_a_profile(tmp_path):
    text = (
        "user_id,gender,first_name,birthday,consent,created_at\n1,NULL,Nan,14/05/1990,no,2020-01-01"
    )
    assert read(tmp_path, text).events == [
        {"type": "user", "user_id": "1", "first_name": "Nan", "birth_year": 1990, "consent": False}
    ]


def test_overrides_last_through_their_day_and_a_blank_lifts_one(tmp_path):
    text = "SKU;Tag;Author;Reason;Expires\n007;Women;buying;Cut for women;31.01.2030\n8;;;;"
    first, second = read(tmp_path, text).events
    assert first == {
        "type": "override",
        "item_id": "007",
        "tag": "Women",
        "author": "buying",
        "reason": "Cut for women",
        "expires": "2030-02-01T00:00:00Z",
    }
    assert second == {"type": "override", "item_id": "8", "tag": None}


def test_a_row_number_is_no_variant(tmp_path):
    found = read(tmp_path, "id,product_id,title\n1,2,Tee\n2,1,Cap")
    assert [(e["item_id"], e.get("product_id")) for e in found.events] == [("2", None), ("1", None)]


def test_a_product_with_variants_for_both_is_unisex(tmp_path):
    found = read(
        tmp_path, "id,item_group_id,title,gender\na,g,Tee,male\nb,g,Tee,female\nc,g,Tee,male"
    )
    assert [event["gender"] for event in found.events if "gender" in event][-1] == "unisex"


def test_shopify_products_with_html_tags_and_image_rows(tmp_path):
    text = (
        "Title,URL handle,Description,Type,Tags,SKU,Google Shopping / Gender\n"
        'Parka,parka,<p>Warm &amp; dry</p>,Jackets,"2025, womens",P-S,female\n'
        ",parka,,,,P-M,\n,parka,,,,,"
    )
    parka = {"title": "Parka", "description": "Warm & dry", "category": ["womens", "Jackets"]}
    assert read(tmp_path, text).events == [
        {"type": "item", "item_id": "parka", "gender": "female"} | parka,
        {"type": "item", "item_id": "P-S", "product_id": "parka"},
        {"type": "item", "item_id": "P-M", "product_id": "parka"},
        {"type": "item", "item_id": "parka"},
    ]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<style>.women {}</style><p>Soft</p><!-- for men -->", "Soft"),
        ("<b>Wo</b>men<table><tr><td>Fit</td><td>Slim</td></tr></table>", "Women\nFit Slim"),
        (f"&#{'9' * 5000};", f"&#{'9' * 5000};"),
    ],
    ids=["unseen", "cells", "endless reference"],
)
def test_a_description_is_what_a_reader_of_its_html_sees(html, text, tmp_path):
    assert read(tmp_path, f"sku,description\n1,{html}").events[0]["description"] == text
