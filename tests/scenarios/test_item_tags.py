import pytest

from aislewise.schemas.times import now
from tests.cluster import wait_until
from tests.scenario import T0, bought_by, item, override, people, view


def two_tees():
    titles = [item(tee, "White V-Neck Tee") for tee in ("hers", "his")]
    return [*titles, *people(200, 200), *bought_by("hers", 9, 91), *bought_by("his", 90, 10)]


def test_two_tees_with_one_title_are_told_apart_by_their_buyers(shop):
    shop.send(two_tees())
    assert shop.tag("hers") == ("female", "buyers")
    assert shop.tag("his") == ("male", "buyers")
    assert shop.items["hers"]["score"] == pytest.approx(-82 / 110, abs=0.01)
    assert "91 of its 100 buyers" in shop.items["hers"]["reason"]


def test_a_shop_of_women_with_few_men_tags_nothing_on_chance(shop):
    shop.send(
        people(50, 10_000),
        bought_by("razor", 50, 50),
        bought_by("one-man", men=1),
        bought_by("sixty-women", women=60),
    )
    assert shop.balance == (50, 10_000, 200)
    assert shop.tag("razor") == ("male", "buyers")
    assert shop.tag("one-man") == shop.tag("sixty-women") == ("neutral", "none")
    assert shop.items["one-man"]["score"] == pytest.approx(200 / 210, abs=0.01)


def test_neutral_needs_ten_of_the_rarer_gender_to_be_expected(shop):
    shop.send(people(100, 100), bought_by("mug", 10, 10), bought_by("cup", 9, 10))
    assert shop.tag("mug") == ("neutral", "buyers")
    assert shop.tag("cup") == ("neutral", "none")


def test_the_score_is_settable_for_each_client(open_shop):
    assert open_shop("strict").send(two_tees()).tag("hers") == ("neutral", "buyers")
    unsmoothed = open_shop("unsmoothed").send(people(50, 50), bought_by("tie", men=12))
    assert (unsmoothed.items["tie"]["score"], unsmoothed.items["tie"]["tag"]) == (1, "male")
    fixed = open_shop("fixed-factor").send(people(20, 200), bought_by("cap", 20, 20))
    assert fixed.items["cap"]["score"] == 0


def test_items_are_rescored_when_the_balance_moves(shop):
    shop.send(people(40, 40), bought_by("cap", 30, 30))
    assert shop.tag("cap") == ("neutral", "buyers")
    shop.send(people(40, 800))
    assert shop.tag("cap") == ("male", "buyers")
    assert shop.items["cap"]["score"] == pytest.approx(570 / 640, abs=0.01)


def test_each_source_outranks_those_after_it(shop):
    shop.send(people(100, 100), item("x", "Summer Dress"))
    assert shop.tag("x") == ("female", "keywords")
    assert shop.send(bought_by("x", men=40, event=view)).tag("x") == ("male", "viewers")
    assert shop.send(bought_by("x", women=40)).tag("x") == ("female", "buyers")
    assert shop.send(item("x", "Men's Robe", ts=T0 + 1)).tag("x") == ("male", "keywords")
    assert [piece["source"] for piece in shop.items["x"]["disagreeing"]] == ["buyers"]
    assert shop.send(item("x", gender="Unisex")).tag("x") == ("neutral", "catalog")
    shop.send(override("x", "Female", author="buying", reason="mislabelled"))
    assert shop.tag("x") == ("female", "override")
    assert shop.items["x"]["reason"] == "It was set to female by buying: mislabelled."
    assert shop.send(override("x", None, ts=T0 + 1)).tag("x") == ("neutral", "catalog")


def test_contradicting_keywords_decide_nothing(shop):
    shop.send(item("x", "Slippers for men and women"))
    assert shop.tag("x") == ("neutral", "none")


def test_the_later_catalogue_entry_wins_field_by_field(shop):
    shop.send(item("x", "Women's Coat", ts=T0 + 2), item("x", "Men's Coat", age_group="kids"))
    assert (shop.items["x"]["title"], shop.items["x"]["children"]) == ("Women's Coat", True)


def test_an_override_expires_by_the_clock_with_no_event(shop):
    shop.send(item("x", "Men's Coat"), override("x", "female", expires=now() + 3_000))
    assert "override" in {tag["source"] for tag in shop.history("item-tags")}
    wait_until(lambda: shop.send().tag("x") != ("female", "override"), "the expiry", seconds=30)
    assert shop.tag("x") == ("male", "keywords")


def test_clients_are_separate(open_shop):
    first, second = open_shop(), open_shop()
    first.send(people(50, 50), bought_by("x", men=40))
    second.send(people(1, 3), bought_by("x", men=40, women=2))
    first.send()
    assert (first.buyers("x"), second.buyers("x")) == ((40, 0), (1, 2))
    assert (first.balance, second.balance) == ((50, 50, 1), (1, 3, 3))
