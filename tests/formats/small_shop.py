"""One made-up shop, written in every format. `python -m tests.formats.speed` scales it up."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

ECOMMERCE = "com.snowplowanalytics.snowplow.ecommerce"
WOMEN = ("Emma", "Olivia", "Sophia", "Hannah", "Julia")
MEN = ("James", "Robert", "Thomas", "William", "Peter")
PRODUCTS = {
    "101": ("White V-Neck Tee", "Tops"),
    "102": ("White V-Neck Tee", "Tops"),
    "103": ("Men's Oxford Shirt", "Shirts"),
    "104": ("Linen Dress", "Summer"),
    "105": ("Canvas Tote", "Bags"),
    "106": ("Wool Scarf", "Accessories"),
}
# Tag, source, male and female buyers, male and female viewers, worked out from `Shop` by hand.
EXPECTED = {
    "101": ("female", "buyers", 1, 29, 0, 30),
    "102": ("male", "buyers", 29, 0, 30, 0),
    "103": ("male", "keywords", 5, 0, 0, 0),
    "104": ("female", "keywords", 0, 4, 0, 0),
    "105": ("neutral", "buyers", 14, 14, 0, 0),
    "106": ("neutral", "none", 0, 0, 0, 2),
}


class Act(NamedTuple):
    kind: str
    time: datetime
    user: str
    order: str | None
    # Product, size and quantity. A refund with none is of the whole order.
    lines: list[tuple[str, str, int]]


class Shop:
    def __init__(self, copies=1):
        self.users, self.acts = {}, []
        for number in range(60 * copies):
            self._add_user(number)

    def _add_user(self, number):
        user, order, rank = str(7000 + number), str(500_000 + number), number % 60 // 2
        is_woman = number % 2 == 0
        self.users[user] = ("female", WOMEN[rank % 5]) if is_woman else ("male", MEN[rank % 5])
        time = datetime(2025, 3, 10, 9, tzinfo=UTC) + timedelta(minutes=97 * number % 20_000)
        tee = "101" if is_woman else "102"
        lines = [
            (tee, "S", 1),
            *[(tee, "M", 1)] * (rank % 3 == 0),
            *[("105", "M", 1)] * (rank < 15),
        ]
        lines += [("104" if is_woman else "103", "M", 1)] * (rank < 5)
        lines += [("101", "M", 1)] * (not is_woman and rank == 7)
        acts = [("view", None, [(tee, "S", 1)])]
        acts += [("view", None, [("106", "M", 1)])] * (is_woman and rank < 2)
        acts += [("purchase", order, lines)]
        if is_woman and rank == 1:
            acts += [("refund", order, [])]
        elif rank == 3:
            acts += [("refund", order, [(tee, "S", 1)])]  # They keep the other size.
        elif not is_woman and rank == 2:
            acts += [("refund", order, [(tee, "S", 1), ("105", "M", 1)])]
        for step, (kind, order_id, own) in enumerate(acts):
            self.acts.append(Act(kind, time + timedelta(minutes=step), user, order_id, own))


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(header, rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([header.split(), *rows])
    return text.getvalue()


def iso(time):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def native_acts(shop, kinds=("view", "purchase", "refund")):
    return [
        {"type": act.kind, "ts": iso(act.time), "user_id": act.user}
        | ({"order_id": act.order} if act.order else {})
        | ({"item_id": f"{line[0]}-{line[1]}", "quantity": line[2]} if line else {})
        for act in shop.acts
        if act.kind in kinds
        for line in act.lines or [None]
    ]


def native_users(shop):
    return [{"type": "user", "user_id": user, "gender": g} for user, (g, _) in shop.users.items()]


def native(shop):
    items = [
        {"type": "item", "item_id": item, "title": title, "category": category}
        | {"variant_ids": [f"{item}-S", f"{item}-M"]}
        for item, (title, category) in PRODUCTS.items()
    ]
    return {"events.jsonl": jsonl(native_users(shop) + native_acts(shop) + items)}


def tables(shop):
    def rows(kind):
        return [
            (
                f"{act.time:%Y-%m-%d %H:%M}",
                act.user,
                act.order,
                line and f"{line[0]}-{line[1]}",
                line and line[2],
            )
            for act in shop.acts
            if act.kind == kind
            for line in act.lines or [None]
        ]

    products = [
        (item, f"{item}-{size}", *facts) for item, facts in PRODUCTS.items() for size in "SM"
    ]
    customers = [(user, name, gender) for user, (gender, name) in shop.users.items()]
    return {
        "customers.csv": table("customer_id first_name gender", customers),
        "products.csv": table("product_id sku title category", products),
        "orders.csv": table("order_date customer_id order_id sku quantity", rows("purchase")),
        "returns.csv": table("date customer_id order_id sku quantity", rows("refund")),
        "views.csv": table("time customer_id sku", [(r[0], r[1], r[3]) for r in rows("view")]),
    }


def segment(shop):
    names = {"view": "Product Viewed", "purchase": "Order Completed", "refund": "Order Refunded"}
    calls = [
        {"type": "identify", "userId": user, "traits": {"firstName": name, "gender": gender}}
        for user, (gender, name) in shop.users.items()
    ]
    for act in shop.acts:
        products = [
            {"product_id": item, "sku": f"{item}-{size}", "quantity": quantity, "price": 19.5}
            | dict(zip(("name", "category"), PRODUCTS[item], strict=True))
            for item, size, quantity in act.lines
        ]
        order = {"order_id": act.order, "currency": "EUR", "products": products}
        calls.append(
            {"type": "track", "event": names[act.kind], "timestamp": iso(act.time)}
            | {"userId": act.user, "anonymousId": f"browser-{act.user}"}
            | {"context": {"library": {"name": "analytics.js"}, "page": {"path": "/shop"}}}
            | {"properties": products[0] if act.kind == "view" else order}
        )
    page = {"type": "page", "anonymousId": "browser-1", "name": "Home"}
    return {"segment.jsonl": jsonl([*calls, page])}


def _ga4_event(act):
    items = [
        {"item_id": item, "item_variant": size, "quantity": quantity, "price": 19.5}
        | dict(zip(("item_name", "item_category"), PRODUCTS[item], strict=True))
        for item, size, quantity in act.lines
    ]
    return "view_item" if act.kind == "view" else act.kind, int(act.time.timestamp() * 1e6), items


def ga4_bigquery(shop):
    rows = []
    for act in shop.acts:
        name, micros, items = _ga4_event(act)
        gender = {
            "string_value": shop.users[act.user][0],
            "set_timestamp_micros": "1741000000000000",
        }
        rows.append(
            {"event_date": f"{act.time:%Y%m%d}", "event_timestamp": str(micros), "event_name": name}
            | {"event_params": [{"key": "ga_session_id", "value": {"int_value": "1741597200"}}]}
            | {"user_id": act.user, "user_pseudo_id": f"{act.user}.1741597200"}
            | {"user_properties": [{"key": "gender", "value": gender}]}
            | {"device": {"category": "mobile", "language": "en-gb"}, "platform": "WEB"}
            | {"ecommerce": {"transaction_id": act.order or "(not set)"}}
            | {"items": [item | {"item_category2": "(not set)"} for item in items]}
        )
    return {
        "ga4-bigquery.jsonl": jsonl([*rows, {"event_name": "page_view", "user_pseudo_id": "1.1"}])
    }


def ga4_protocol(shop):
    requests = []
    for act in shop.acts:
        name, micros, items = _ga4_event(act)
        params = {"items": items} | ({"transaction_id": act.order} if act.order else {})
        requests.append(
            {"client_id": f"{act.user}.1741597200", "user_id": act.user, "timestamp_micros": micros}
            | {"user_properties": {"gender": {"value": shop.users[act.user][0]}}}
            | {"events": [{"name": name, "params": params}]}
        )
    return {"ga4-protocol.jsonl": jsonl(requests)}


def _snowplow_event(act):
    action = {"view": "product_view", "purchase": "transaction", "refund": "refund"}[act.kind]
    products = [
        {"id": item, "size": size, "quantity": quantity, "price": 19.5, "currency": "EUR"}
        | dict(zip(("name", "category"), PRODUCTS[item], strict=True))
        for item, size, quantity in act.lines
    ]
    order = {action: [{"transaction_id": act.order, "currency": "EUR"}]} if act.order else {}
    return {"type": action}, {"product": products} | order


def _described(vendor, name, data):
    return {"schema": f"iglu:{vendor}/{name}/jsonschema/1-0-0", "data": data}


def enriched(cells):
    return "\t".join(cells.get(place, "") for place in range(131)) + "\n"


def snowplow_tsv(shop):
    lines, core = [], "com.snowplowanalytics.snowplow"
    for act in shop.acts:
        action, entities = _snowplow_event(act)
        contexts = [_described(ECOMMERCE, name, e) for name, some in entities.items() for e in some]
        event = _described(ECOMMERCE, "snowplow_ecommerce_action", action)
        time = f"{act.time:%Y-%m-%d %H:%M:%S}.000"
        lines.append(
            enriched(
                {0: "shop", 1: "web", 3: time, 5: "unstruct", 12: act.user, 15: f"b{act.user}"}
                | {52: json.dumps(_described(core, "contexts", contexts))}
                | {58: json.dumps(_described(core, "unstruct_event", event))}
                | {123: f"s{act.user}", 124: time, 125: ECOMMERCE, 126: "snowplow_ecommerce_action"}
            )
        )
    return {"snowplow.tsv": "".join(lines), "users.jsonl": jsonl(native_users(shop))}


def snowplow_json(shop):
    events, key = [], ECOMMERCE.replace(".", "_")
    for act in shop.acts:
        action, entities = _snowplow_event(act)
        events.append(
            {"event": "unstruct", "event_name": "snowplow_ecommerce_action", "user_id": act.user}
            | {"collector_tstamp": iso(act.time), "domain_userid": f"b{act.user}"}
            | {f"unstruct_event_{key}_snowplow_ecommerce_action_1": action}
            | {f"contexts_{key}_{name}_1": some for name, some in entities.items()}
        )
    return {"snowplow.jsonl": jsonl(events), "users.jsonl": jsonl(native_users(shop))}


def _shopify_line(item, size, quantity):
    ids = {"product_id": int(item), "variant_id": int(item) * 10 + "SM".index(size)}
    return ids | {"sku": f"{item}-{size}", "title": PRODUCTS[item][0], "quantity": quantity}


def shopify(shop):
    """Shopify has no views, and knows its customers by name only."""
    orders = {}
    for act in shop.acts:
        lines = [_shopify_line(*line) for line in act.lines]
        if act.kind == "purchase":
            orders[act.order] = (
                {"id": int(act.order), "created_at": iso(act.time), "financial_status": "paid"}
                | {"customer": {"id": int(act.user), "first_name": shop.users[act.user][1]}}
                | {"line_items": lines, "refunds": []}
            )
        elif act.kind == "refund":
            order = orders[act.order]
            given_back = [
                {"quantity": line["quantity"], "line_item": line}
                for line in lines or order["line_items"]
            ]
            order["refunds"].append(
                {"id": 1, "order_id": order["id"], "created_at": iso(act.time), "user_id": 99}
                | {"refund_line_items": given_back}
            )
    products = [
        {"id": int(item), "title": title, "product_type": category, "body_html": "<p>New in.</p>"}
        | {
            "variants": [
                {"id": int(item) * 10 + n, "sku": f"{item}-{s}"} for n, s in enumerate("SM")
            ]
        }
        for item, (title, category) in PRODUCTS.items()
    ]
    return {
        "shopify-orders.jsonl": jsonl(orders.values()),
        "shopify-products.json": json.dumps({"products": products}, indent=1) + "\n",
        "views.jsonl": jsonl(native_acts(shop, ["view"])),
    }


def _with_catalogue(shop, name, text):
    return {name: text, "events.jsonl": jsonl(native_users(shop) + native_acts(shop))}


def shopify_csv(shop, products=PRODUCTS):
    rows = []
    for item, (title, category) in products.items():
        rows += [
            (item, title, "<p>New in.</p>", category, f"{item}-S"),
            (item, "", "", "", f"{item}-M"),
        ]
    text = table("Handle Title Body Type SKU", rows)
    text = text.replace("Body,Type,SKU", "Body (HTML),Type,Variant SKU")
    return _with_catalogue(shop, "shopify-products.csv", text)


def _offers(products):
    return [(f"{item}-{size}", item, *facts) for item, facts in products.items() for size in "SM"]


def merchant_tsv(shop, products=PRODUCTS):
    text = table("id item_group_id title product_type", _offers(products), "\t")
    return _with_catalogue(shop, "merchant.tsv", text)


def merchant_xml(shop, products=PRODUCTS):
    items = "".join(
        f"<item>\n <g:id>{offer}</g:id>\n <g:item_group_id>{item}</g:item_group_id>\n"
        f" <title>{title}</title>\n <g:product_type>{category}</g:product_type>\n"
        " <g:price>19.50 EUR</g:price>\n</item>\n"
        for offer, item, title, category in _offers(products)
    )
    start = '<?xml version="1.0"?>\n<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0">\n'
    text = f"{start}<channel>\n<title>A made-up shop</title>\n{items}</channel>\n</rss>\n"
    return _with_catalogue(shop, "merchant.xml", text)


MAPPING = """
[input.mappings.backend.fields]
type = "action"
ts = "at"
user_id = "who.number"
user_gender = "who.sex"
order_id = "order.number"
item_id = "order.lines[].article"
title = "order.lines[].label"
quantity = "order.lines[].count"

[input.mappings.backend.values]
type = { looked = "view", paid = "purchase", sent_back = "refund" }
user_gender = { 1 = "male", 2 = "female" }
"""


def own_design(shop):
    actions = {"view": "looked", "purchase": "paid", "refund": "sent_back"}
    records = [
        {"action": actions[act.kind], "at": iso(act.time)}
        | {"who": {"number": act.user, "sex": 1 + (shop.users[act.user][0] == "female")}}
        | {"order": {"number": act.order, "lines": lines}}
        for act in shop.acts
        for lines in [
            [{"article": i, "label": PRODUCTS[i][0], "count": n} for i, _, n in act.lines]
        ]
    ]
    return {"backend.jsonl": jsonl(records)}


# What a format has no way to say comes in these, as native events.
NATIVE_FILES = ("events.jsonl", "users.jsonl", "views.jsonl")
WRITERS = (
    *(native, tables, segment, ga4_bigquery, ga4_protocol, snowplow_tsv, snowplow_json),
    *(shopify, shopify_csv, merchant_tsv, merchant_xml, own_design),
)


def write(files, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    return [folder / name for name in files]


def outcome(item_tags):
    fields = ("tag", "source", "male_buyers", "female_buyers", "male_viewers", "female_viewers")
    products = (tag for tag in item_tags if not tag.get("product_id"))
    return {tag["item_id"]: tuple(map(tag.get, fields)) for tag in products}
