import pytest

from aislewise.schemas.times import DAY
from tests.scenario import MINUTE, T0, item, purchase, user, view

CATALOGUE = [item(f"{tag[0]}{n}", gender=tag) for tag in ("male", "female") for n in range(12)]
MENS, WOMENS = [f"m{n}" for n in range(12)], [f"f{n}" for n in range(12)]


@pytest.fixture
def shop(shop):
    return shop.send(CATALOGUE)


def browse(items, at=0, user_id=None, device="a", **fields):
    """A view a minute, from minute `at`."""
    return [
        view(user_id, item_id, anonymous_id=device, ts=T0 + (at + n) * MINUTE, **fields)
        for n, item_id in enumerate(items)
    ]


def login(user_id, at, device="a", **fields):
    return user(user_id, anonymous_id=device, ts=T0 + at * MINUTE, **fields)


def tags(shop, visitor_id):
    return [session["tag"] for session in shop.sessions(visitor_id).values()]


def test_a_few_telling_views_filter_an_anonymous_visitors_list(shop):
    shop.send(browse(MENS[:1]))
    assert tags(shop, "a") == ["neutral"]
    assert shop.ask(None, ["f0", "m0"], anonymous_id="a")["items"] == ["f0", "m0"]
    shop.send(browse(MENS[:4]))
    assert (tags(shop, "a"), shop.user_tag("a")) == (["male"], ("male", "session"))
    assert shop.ask(None, ["f0", "m0"], anonymous_id="a")["items"] == ["m0"]


def test_sessions_are_split_by_their_id_or_by_thirty_idle_minutes(shop):
    shop.send(browse(["x"]), browse(["x"], 29), browse(["x"], 59))
    named = [browse(["x"], at, device="b", session_id=s) for at, s in [(0, 1), (1, 2), (999, 1)]]
    shop.send(*named)
    assert (len(shop.sessions("a")), list(shop.sessions("b"))) == (2, ["1", "2"])


def test_a_later_session_reclassifies_an_earlier_one_of_that_visitor_only(shop):
    shop.send(browse(["x"], session_id="first"), browse(["x"], device="b"))
    before = shop.sessions("a")["first"]
    shop.send(browse(WOMENS, 100, session_id="second"))
    after = shop.sessions("a")["first"]
    assert (before["tag"], after["tag"]) == ("neutral", "female")
    assert after["revision"] > before["revision"]
    assert tags(shop, "b") == ["neutral"]


def test_a_late_view_lands_in_its_session_and_can_join_two(shop):
    shop.send(browse(MENS[:1]), browse(MENS[1:2], 50))
    assert len(shop.sessions("a")) == 2
    shop.send(browse(MENS[2:3], 25))
    assert tags(shop, "a") == ["male"]


def test_one_session_moves_a_declared_user_no_further_than_neutral(shop):
    shop.send(user("u", "male"), browse(WOMENS, user_id="u", device=None))
    assert (tags(shop, "u"), shop.user_tag("u")) == (["female"], ("neutral", "session"))


def test_a_login_carries_the_history_over_once(shop):
    devices = [f"device-{n}" for n in range(8)]
    shop.send(*[browse(MENS[:4], device=device) for device in devices])
    logins = [login(f"user-of-{device}", 10, device) for device in devices]
    shop.send(logins)
    carried = {device: shop.sessions(f"user-of-{device}") for device in devices}
    shop.send(logins, *[browse(MENS[:4], device=device) for device in devices])
    for device in devices:
        assert shop.sessions(device) == {}
        assert shop.sessions(f"user-of-{device}") == carried[device]
        assert tags(shop, f"user-of-{device}") == ["male"]
        assert shop.user_tag(f"user-of-{device}") == ("male", "session")
    assert (shop.balance, shop.viewers("m0")) == ((0, 0, 1), (0, 0))


def test_a_login_carries_anonymous_purchases_as_preference_only(shop):
    shop.send([purchase(None, item_id, anonymous_id="a") for item_id in WOMENS])
    shop.send(login("u", 10))
    assert (shop.user_tag("u"), set(shop.users)) == (("female", "behaviour"), {"u"})
    assert shop.send(user("u", "female")).buyers("f0") == (0, 0)


def test_a_view_from_before_the_login_follows_the_user_when_it_comes_late(shop):
    shop.send(login("u", 10))
    shop.send(browse(MENS[:4]), browse(WOMENS[:4], 20))
    assert (tags(shop, "u"), tags(shop, "a")) == (["male"], ["female"])


def test_a_shared_device_does_not_merge_two_accounts(shop):
    shop.send(browse(MENS[:4]), browse(WOMENS[:4], 6))
    shop.send(login("he", 5))
    shop.send(login("she", 12))
    assert (shop.user_tag("he")[0], shop.user_tag("she")[0]) == ("male", "female")


def test_a_refusal_survives_a_login_and_holds_on_the_device(shop):
    shop.send(user("u", consent=False), browse(MENS))
    shop.send(login("u", 20, gender="male"))
    shop.send(browse(MENS, 30))
    assert shop.user_tag("u") == shop.user_tag("a") == ("neutral", "consent")
    assert shop.sessions("u") == shop.sessions("a") == {}


def test_idle_anonymous_visitors_expire_and_users_stay(shop):
    shop.send(browse(MENS), browse(MENS, user_id="u", device=None))
    years_ahead = [view(f"fast-clock-{n}", "x", ts=T0 + 9_000 * DAY) for n in range(40)]
    assert "a" in shop.send(years_ahead, view("rogue", "x", ts=T0 + 200 * DAY)).users
    shop.send([view(f"later-{n}", "x", ts=T0 + 62 * DAY) for n in range(40)])
    assert ("a" in shop.users, "u" in shop.users) == (False, True)
