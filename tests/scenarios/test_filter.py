import pytest

from tests.scenario import item, override, people, purchase, request, user

CATALOGUE = [
    item("dress", gender="female", variant_ids=["dress-s"]),
    item("skirt", gender="female"),
    item("tie", gender="male"),
    item("tutu", gender="female", age_group="kids"),
    item("mug", gender="unisex"),
]
LIST = ["dress", "tie", "skirt", "new", "tutu", "mug"]


@pytest.fixture
def shop(shop):
    return shop.send(CATALOGUE, user("he", "male"), user("she", "female"))


def removed(answer):
    return [entry["item_id"] for entry in answer["removed"]]


def test_opposite_items_go_and_the_limit_applies_after(shop):
    answer = shop.ask("he", LIST, limit=3)
    assert (answer["items"], removed(answer)) == (["tie", "new", "tutu"], ["dress", "skirt"])
    assert "for women" in answer["removed"][0]["reason"]
    assert removed(shop.ask("she", LIST)) == ["tie"]


def test_it_stands_aside(shop):
    asked = [
        request("stranger", LIST),
        request("he", LIST, context_item_id="dress-s"),
        request("he", ["dress", "skirt"]),
        request("he", []),
    ]
    shop.send(asked)
    for one in asked:
        answer = shop.answers[one["request_id"]]
        assert (answer["items"], answer["removed"]) == (one["items"], [])


def test_it_stands_aside_in_a_shop_for_one_audience(shop):
    shop.send([item(f"gown-{n}", gender="female") for n in range(15)])
    assert removed(shop.ask("he", LIST)) == ["dress", "skirt"]
    assert removed(shop.send(item("gown", gender="female")).ask("he", LIST)) == []


def test_a_variant_has_its_products_tag_unless_it_was_given_another(shop):
    assert removed(shop.ask("he", ["dress-s", "tie"])) == ["dress-s"]
    shop.send(item("dress-s", "Summer Dress"), override("dress", "neutral"))
    assert removed(shop.ask("he", ["dress-s", "tie"])) == []
    assert removed(shop.send(override("dress-s", "female")).ask("he", ["dress-s", "tie"])) != []


def test_whom_they_ask_to_shop_for_beats_their_gender(shop):
    shop.send(user("he", shops_for="women"))
    assert (shop.user_tag("he"), removed(shop.ask("he", LIST))) == (
        ("female", "preference"),
        ["tie"],
    )


def test_one_gift_flips_nobody_and_shopping_for_both_makes_neutral(shop):
    assert shop.send(purchase("he", "dress")).user_tag("he") == ("male", "declared")
    more = {f"gown-{n}": "female" for n in range(3)} | {f"suit-{n}": "male" for n in range(3)}
    shop.send([purchase("he", item_id) for item_id in more])
    shop.send([item(item_id, gender=gender) for item_id, gender in more.items()])
    assert shop.user_tag("he") == ("neutral", "behaviour")
    assert shop.balance == (1, 1, 1)


def test_modes_are_set_for_the_client_or_the_request(open_shop):
    shop = open_shop("demoting").send(CATALOGUE, user("he", "male"))
    assert shop.ask("he", LIST)["items"] == ["tie", "new", "tutu", "mug", "dress", "skirt"]
    shadow = shop.ask("he", LIST, mode="shadow")
    assert (shadow["items"], removed(shadow)) == (LIST, ["dress", "skirt"])


def test_the_holdout_is_a_stable_share_that_is_left_unfiltered(open_shop):
    shop = open_shop("held-out").send(CATALOGUE, people(200, 0))
    shop.send([request(f"m{n % 200}", LIST) for n in range(400)])
    seen = {(a["user_id"], a["holdout"], a["items"] == LIST) for a in shop.answers.values()}
    assert len(seen) == 200
    assert all(holdout == unchanged for _, holdout, unchanged in seen)
    assert 75 < sum(holdout for _, holdout, _ in seen) < 125
