"""The usual names of columns, and what kind of table they make."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Final

from aislewise.schemas.errors import Unreadable
from aislewise.schemas.formats.table import plain


def _names(**fields: str) -> dict[str, tuple[str, ...]]:
    return {field: tuple(map(plain, [field, *names.split()])) for field, names in fields.items()}


# Each field's own name comes first, then the others from the surest to the vaguest.
_USUAL: Final = _names(
    type="event_type event_name event action behavior_type behaviour interaction",
    client_id="",
    ts="""timestamp event_time event_timestamp refund_date refunded_at return_date order_date
        purchase_date ordered_at purchased_at transaction_date invoice_date viewed_at t_dat
        created_at datetime date time updated_at""",
    user_id="customer_id member_id buyer_id shopper_id account_id uid user customer",
    anonymous_id="visitor_id user_pseudo_id cookie_id device_id visitor",
    session_id="user_session session",
    order_id="transaction_id order_number order_no invoice_no invoice_id invoice order",
    quantity="qty units lineitem_quantity",
    gift="is_gift",
    status="financial_status order_status",
    gender="sex",
    user_gender="customer_gender buyer_gender shopper_gender",
    first_name="given_name forename customer_first_name",
    name="full_name customer_name",
    birth_year="year_of_birth birthday birth_date date_of_birth dob",
    shops_for="",
    consent="",
    item_id="variant_id article_id asin item product_code stock_code",
    product_id="item_group_id parent_id parent_sku handle url_handle",
    sku="variant_sku lineitem_sku",
    variant_ids="",
    title="product_title product_name item_name product_display_name prod_name lineitem_name",
    description="product_description body_html detail_desc summary",
    tags="",
    item_gender="""product_gender target_gender google_shopping_gender
        target_gender_product_metafields_shopify_target_gender""",
    age_group="google_shopping_age_group age_group_product_metafields_shopify_age_group",
    tag="override new_tag",
    author="by set_by who owner merchandiser",
    reason="why note notes comment",
    expires="expiry expires_at expires_on expiry_date expiration valid_until until",
    request_id="",
    items="item_ids",
    limit="",
    context_item_id="",
)
_PROFILE: Final = ("gender", "first_name", "name", "birth_year", "shops_for", "consent")
# Names that mean one thing in one kind of table only. A creation date is not when a row changed.
_CHANGED: Final = ("ts", "timestamp", "updatedat")
_BY_KIND: Final[dict[str, dict[str, tuple[str, ...]]]] = {
    "users": {"ts": _CHANGED, "user_id": (*_USUAL["user_id"], "id")},
    "items": {"ts": _CHANGED, "title": (*_USUAL["title"], "name"), "name": ()},
    "overrides": {"ts": _CHANGED, "tag": (*_USUAL["tag"], "gender")},
}
# Beside a shopper and an item, these could describe either.
_IN_ACTIVITY: Final = {"name": ("fullname", "customername"), "age_group": ()}
# A row's category is the first of these that it fills. Several columns are its levels.
CATEGORY_COLUMNS: Final = (
    ("category", "subcategory"),
    ("mastercategory", "subcategory", "articletype"),
    ("productgroupname", "producttypename"),
    ("itemcategory", "itemcategory2", "itemcategory3", "itemcategory4", "itemcategory5"),
    *zip(("categories", "categorypath", "categoryname", "categorycode", "producttype")),
    *zip(("productcategory", "type", "googleproductcategory")),
    ("googleshoppinggoogleproductcategory",),
)
KNOWN_COLUMNS: Final = frozenset(("id",)).union(*_USUAL.values(), *CATEGORY_COLUMNS)
PROFILE_FIELDS: Final = {name: field for field in _PROFILE for name in _USUAL[field]}

# The type of a table's rows. In a table of events, a column gives it.
KINDS: Final = {
    "users": "user",
    "items": "item",
    "purchases": "purchase",
    "refunds": "refund",
    "views": "view",
    "overrides": "override",
    "events": None,
}
EVENT_NAMES: Final = {
    name: type
    for type, names in _names(
        view="viewed pv detail view_item product_view product_viewed viewed_product",
        purchase="purchased buy bought transaction order ordered order_completed completed_order",
        refund="refunded return returned order_refunded order_cancelled order_canceled",
        user="identify",
        erase="",
        item="",
        override="",
        recommendation="",
    ).items()
    for name in names
}
_FILE_NAMES: Final = {
    "refunds": "refund|return",
    "purchases": "purchase|order|transaction|sale",
    "views": "(?<![a-z])(page)?view|click|brows",
}
_TAGS: Final = re.compile("(?i)((fe)?male|(wo)?m[ae]n'?s?|neutral|unisex|m|f|)")

Sample = Sequence[Mapping[str, Any]]


def find_columns(
    header: Sequence[str], kind: str | None, mapped: Mapping[str, str]
) -> dict[str, str]:
    """Each field's column: the one that is `mapped` to it, else the one with its usual name."""
    free = {plain(column): column for column in header if column not in mapped.values()}
    usual = _USUAL | (_BY_KIND.get(kind, _IN_ACTIVITY) if kind else {})
    columns = {
        field: free[name]
        for field, names in usual.items()
        for name in reversed(names)
        if name in free
    }
    # Beside a product_id, `id` may be a row number, which must not pass for a variant.
    if kind in ("items", "overrides") and "id" in free and "productid" not in free:
        columns.setdefault("item_id", free["id"])
    return {field: column for field, column in (columns | dict(mapped)).items() if column}


def find_kind(header: Sequence[str], mapped: Mapping[str, str], sample: Sample, name: str) -> str:
    """What the rows are, by their columns and, where those leave a choice, by the file's name."""
    columns = find_columns(header, None, mapped)
    names = {plain(column) for column in header}
    has_visitor = not columns.keys().isdisjoint(("user_id", "anonymous_id", "session_id"))
    has_item = not columns.keys().isdisjoint(("item_id", "product_id", "sku"))
    if "type" in mapped or _names_events(columns.get("type"), sample, has_visitor):
        return "events"
    if has_visitor and (has_item or "order_id" in columns):
        return _activity(columns, names, has_item, name.lower())
    is_of_orders = "order_id" in columns or re.search("(?i)(?<![a-z])(order|purchase)", name)
    if has_item and (is_of_orders or not names.isdisjoint(("email", "orderdate", "purchasedate"))):
        raise Unreadable(
            "The rows look like orders, but no column names the customer. Call one user_id or map "
            "it (see docs/formats.md). If they are products, pass --format items."
        )
    is_list = not has_visitor and "order_id" not in columns and (has_item or "id" in names)
    if is_list and (kind := _catalogue_or_people(columns, names, has_item, sample, name.lower())):
        return kind
    if "user_id" in columns and not columns.keys().isdisjoint((*_PROFILE, "user_gender")):
        return "users"
    raise _unknown(header)


def gender_owner(header: Sequence[str], mapped: Mapping[str, str], sample: Sample) -> str | None:
    """`user_gender` if the gender beside both never varies for a user, but does for an item."""
    columns = find_columns(header, "purchases", mapped)
    item = columns.get("item_id") or columns.get("product_id") or columns.get("sku")
    if not (item and "user_id" in columns and "gender" in columns):
        return None
    rows = [row for row in sample if row.get(columns["gender"])]
    if not all(row.get(item) for row in rows):
        return None
    steady = []
    for field, owner in (("user_gender", columns["user_id"]), ("item_gender", item)):
        genders = defaultdict(set)
        for row in rows:
            genders[row[owner]].add(row[columns["gender"]].lower())
        genders.pop("", None)
        if all(len(seen) == 1 for seen in genders.values()):
            steady.append(field)
    return steady[0] if len(steady) == 1 else None


def _names_events(column: str | None, sample: Sample, has_visitor: bool) -> bool:
    if column is None:
        return False
    values = (plain(str(row.get(column))) for row in sample)
    is_named = has_visitor and plain(column).startswith("event")
    return is_named or any(value in EVENT_NAMES for value in values)


def _activity(columns: dict[str, str], names: set[str], has_item: bool, name: str) -> str:
    named = [kind for kind, words in _FILE_NAMES.items() if re.search(words, name)]
    time = plain(columns.get("ts", ""))
    if named == ["refunds"] or (time.startswith(("refund", "return")) and "orderdate" not in names):
        return "refunds"
    if not has_item:
        raise Unreadable("No column names the item. Pass --format refunds, or map item_id.")
    if named == ["views"] or time == "viewedat":
        return "views"
    is_order = "order_id" in columns or "quantity" in columns
    if is_order or "purchases" in named or re.match("order|purchase|transaction|invoice", time):
        return "purchases"
    if "session_id" in columns:
        return "views"
    raise Unreadable(
        "The rows may be purchases or views. Pass --format purchases or --format views."
    )


def _catalogue_or_people(
    columns: dict[str, str], names: set[str], has_item: bool, sample: Sample, name: str
) -> str | None:
    is_signed = "author" in columns or "expires" in columns or "override" in name
    is_described = "title" in columns or any(names & set(levels) for levels in CATEGORY_COLUMNS)
    if "tag" in columns and {"source", "score"} <= names:
        raise Unreadable(
            "These are published tags. To make each an override, pass --format overrides."
        )
    if "tag" in columns:
        if is_signed or all(_TAGS.fullmatch(str(row.get(columns["tag"]) or "")) for row in sample):
            return "overrides"
    elif "gender" in columns and ("override" in name or (is_signed and "reason" in columns)):
        return "overrides"
    if not has_item and ("first_name" in columns or "birth_year" in columns or "email" in names):
        return "users"
    if is_described or names & {"description", "price", "brand"}:
        return "items"
    if has_item:
        facts = ("gender", "item_gender", "name", "variant_ids")
        is_variants = len(columns.keys() & {"item_id", "product_id", "sku"}) > 1
        return "items" if is_variants or not columns.keys().isdisjoint(facts) else None
    if re.search("user|customer|member", name):
        return "users"
    return "items" if re.search("item|product|catalog", name) else None


def _unknown(header: Sequence[str]) -> Unreadable:
    shown = ", ".join(column[:30] for column in header[:12] if column)
    return Unreadable(
        f"Can't tell what the rows are from the columns ({shown}). Pass --format with one of "
        f"{', '.join(KINDS)}, or name the columns in a mapping (see docs/formats.md)."
    )
