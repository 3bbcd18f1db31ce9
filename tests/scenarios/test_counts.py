from tests.scenario import T0, erase, item, people, purchase, refund, user, view


def test_a_user_counts_once_however_often_they_buy(shop):
    again = [purchase(7, 42, ts=T0 + n) for n in range(3)]
    shop.send(user("7", "M"), again, purchase("7", "42"), view(7, 42), view("7", 42, ts=T0 + 1))
    assert (shop.buyers("42"), shop.viewers("42")) == ((1, 0), (1, 0))


def test_gender_comes_from_the_declaration_or_else_the_first_name(shop):
    shop.send(
        user("declared", "Women", first_name="James"),
        user("named", first_name="James"),
        user("other", "non-binary", first_name="James"),
        user("silent", "Prefer not to say", first_name="Maria"),
        user("unknown", first_name="Xqzt"),
    )
    assert shop.balance == (1, 1, 1)
    assert shop.user_tag("declared") == ("female", "declared")
    assert shop.user_tag("named") == ("male", "name")
    assert shop.user_tag("other") == shop.user_tag("silent") == ("neutral", "declared")
    assert shop.user_tag("unknown") == ("neutral", "none")


def test_names_can_be_switched_off(open_shop):
    shop = open_shop("no-names").send(user("u", first_name="James"))
    assert (shop.balance, shop.user_tag("u")) == ((0, 0, 1), ("neutral", "none"))


def test_counts_move_with_a_late_or_changed_gender(shop):
    shop.send(purchase("u", "x"), view("u", "x"))
    assert shop.send(user("u", "male", ts=T0 + 1)).buyers("x") == (1, 0)
    shop.send(user("u", "female", ts=T0 + 2), user("u", "male"))
    assert (shop.buyers("x"), shop.viewers("x"), shop.balance) == ((0, 1), (0, 1), (0, 1, 1))


def test_gifts_and_anonymous_purchases_do_not_count(shop):
    shop.send(
        user("u", "male"), purchase("u", "gift", gift=True), purchase(None, "x", anonymous_id="a")
    )
    shop.send(view("u", "y", anonymous_id="a", ts=T0 + 1))
    assert shop.buyers("gift") == shop.buyers("x") == (0, 0)


def test_a_buyer_goes_once_they_have_kept_none(shop):
    shop.send(user("u", "male"), purchase("u", "x", order_id=1, quantity=2))
    one = refund("u", order_id=1, item_id="x", quantity=1)
    assert shop.send(one, one).buyers("x") == (1, 0)
    assert shop.send(one | {"ts": T0 + 1}).buyers("x") == (0, 0)


def test_an_orders_refund_finds_its_lines_even_when_it_comes_first(shop):
    shop.send(user("u", "male"), refund("u", order_id="o1"))
    later = {"order_id": "o1", "ts": T0 + 5}
    shop.send(purchase("u", "x", **later), purchase("u", "y", **later))
    shop.send(purchase("u", "y", order_id="o2"))
    assert (shop.buyers("x"), shop.buyers("y")) == ((0, 0), (1, 0))


def test_a_refund_with_no_order_cancels_only_earlier_purchases(shop):
    shop.send(user("u", "male"), purchase("u", "x"), refund("u", item_id="x", ts=T0 + 1))
    assert shop.buyers("x") == (0, 0)
    assert shop.send(purchase("u", "x", ts=T0 + 2)).buyers("x") == (1, 0)


def test_sizes_bought_before_the_catalogue_came_are_one_buyer(shop):
    shop.send(people(2, 0), purchase("m0", "s"), purchase("m0", "m"), purchase("m1", "l"))
    shop.send(item("tee", variant_ids=["s", "m"]), item("l", product_id="tee"))
    assert (shop.buyers("tee"), shop.buyers("s"), shop.buyers("l")) == ((2, 0), (0, 0), (0, 0))
    shop.send(item("tee", variant_ids=["s"], ts=T0 + 1))
    assert (shop.buyers("tee"), shop.buyers("m")) == ((2, 0), (1, 0))


def test_returning_one_of_two_sizes_keeps_the_buyer(shop):
    sizes = [purchase("u", size, order_id=1) for size in "sm"]
    shop.send(item("tee", variant_ids=["s", "m"]), user("u", "female"), sizes)
    assert shop.send(refund("u", order_id=1, item_id="s")).buyers("tee") == (0, 1)
    assert shop.send(refund("u", order_id=1, item_id="m")).buyers("tee") == (0, 0)


def test_a_shopper_past_the_cap_on_items_counts_nowhere(open_shop):
    shop = open_shop("capped").send(user("bot", "male"), [view("bot", n) for n in range(30)])
    assert shop.send(purchase("bot", 0)).viewers("0") == (1, 0)
    shop.send(view("bot", "one more"))
    assert (shop.items, shop.user_tag("bot")) == ({}, ("neutral", "none"))
    assert shop.send(purchase("bot", "x")).items == {}


def test_no_consent_means_no_counting_inference_or_filtering(shop):
    shop.send(item("dress", gender="female"), user("u", "male", consent=True), purchase("u", "x"))
    shop.send(user("u", consent=False), view("u", "dress"), user("u", "male", ts=T0 + 5))
    assert (shop.buyers("x"), shop.balance) == ((0, 0), (0, 0, 1))
    assert (shop.user_tag("u"), shop.sessions("u")) == (("neutral", "consent"), {})
    assert shop.ask("u", ["dress", "x"])["items"] == ["dress", "x"]
    assert shop.send(user("u", consent=True, ts=T0 + 9)).buyers("x") == (1, 0)


def test_erasure_is_final(shop):
    history = [user("u", "male"), purchase("u", "x"), view("u", "x", anonymous_id="phone")]
    shop.send(item("tie", gender="male"), history)
    shop.send(view(None, "tie", anonymous_id="phone", ts=T0 + 1))
    assert set(shop.users) == {"u", "phone"}
    shop.send(erase("u", ts=T0 - 1))
    shop.send(history, user("u", "male", ts=T0 + 9), view(None, "tie", anonymous_id="phone"))
    assert (shop.users, set(shop.items), shop.balance) == ({}, {"tie"}, (0, 0, 1))
    assert shop.sessions("u") == shop.sessions("phone") == {}
    assert shop.ask("u", ["tie", "x"])["items"] == ["tie", "x"]


def test_a_bad_record_goes_to_dead_letters_and_the_stream_goes_on(shop):
    shop.send(user("u", "male"), purchase("u", None), purchase("u", "x"))
    (letter,) = shop.all("dead-letters")
    assert "item_id" in letter["reason"]
    assert '"item_id":null' in letter["record"]
    assert letter.get("line") == 2 or {"topic", "partition", "offset"} <= set(letter)
    assert shop.buyers("x") == (1, 0)
