from aislewise.models.training.history import Product
from aislewise.streams.history import histories
from tests.scenario import (
    MINUTE,
    T0,
    EmbeddedShop,
    bought_by,
    erase,
    item,
    people,
    purchase,
    refund,
    user,
    view,
)


def history_of(*events, **settings):
    return histories(EmbeddedShop(**settings).send(*events).runner)["default"]


def customers(*events, **settings):
    return {one.user_id: one for one in history_of(*events, **settings).customers}


def test_nobody_is_learned_from_who_must_not_be():
    everyone = ["ann", "unknown", "erased", "refused", "other", "bot"]
    found = customers(
        [user(name, "female") for name in ("ann", "erased", "bot")],
        user("refused", "female", consent=False),
        user("other", "non-binary"),
        [purchase(name, "tee") for name in everyone],
        [purchase("bot", number) for number in range(6)],
        purchase(None, "tee", anonymous_id="passer-by"),
        erase("erased"),
        max_items_per_shopper=5,
    )
    assert {name: one.male for name, one in found.items()} == {"ann": False, "unknown": None}


def test_only_kept_products_count_and_variants_are_one():
    events = [
        user("bob", "male"),
        *(purchase("bob", size) for size in ("tee-s", "tee-m")),
        purchase("bob", "scarf", gift=True),
        purchase("bob", "hat", order_id="o1"),
        refund("bob", order_id="o1"),
        item("tee", variant_ids=["tee-s", "tee-m"]),
        item("tee-s", "Tee, small"),
    ]
    history = history_of(events)
    assert [one.bought for one in history.customers] == [["tee"]]
    assert "tee-s" not in history.products


def test_sessions_include_old_ones_and_those_before_a_login():
    hour = 60 * MINUTE
    found = customers(
        item("tee", category="Tops > Tees"),
        view(None, "tee", anonymous_id="phone"),
        user("ann", "female", anonymous_id="phone", ts=T0 + hour),
        [view("ann", f"i{n}", ts=T0 + (n + 2) * hour) for n in range(20)],
    )
    sessions = found["ann"].sessions
    assert [session.items for session in sessions] == [["tee"], *([f"i{n}"] for n in range(20))]
    assert sessions[0].categories == ["Tops/Tees"]


def test_a_product_keeps_its_kinds_of_evidence_apart():
    products = history_of(
        people(40, 40),
        item("a", "Men's socks", description="Warm"),
        item("b", "Summer dress"),
        bought_by("a", women=40),
    ).products
    assert products["a"] == Product("Men's socks", "Warm", stated="male", counted="female")
    assert products["b"] == Product("Summer dress", suggested="female")


def test_clients_are_separate():
    shop = EmbeddedShop().send(user("ann", "female"), purchase("ann", "tee"))
    shop.client("other").send(purchase("ann", "hat"))
    found = {name: one.customers for name, one in histories(shop.runner).items()}
    assert [(one.male, one.bought) for one in found["default"]] == [(False, ["tee"])]
    assert [(one.male, one.bought) for one in found["other"]] == [(None, ["hat"])]
