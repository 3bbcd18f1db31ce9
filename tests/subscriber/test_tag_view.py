"""The view must answer as the workers do, from nothing but their published tags."""

import random
from types import SimpleNamespace

import msgspec
import pytest

from aislewise.schemas.settings import Settings
from aislewise.schemas.settings.shop import ShopSettings
from aislewise.streams.embedded import Runner
from aislewise.streams.tag_view import TAG_TOPICS, TagView
from tests.scenario import batch_of, erase, item, override, people, request, user, view

SETTINGS = Settings(ShopSettings(), {"b": ShopSettings(holdout=0.5, filter_mode="demote")})
CATALOGUE = [
    item(1, gender="female", variant_ids=["1-s", "1-m"]),
    item(2, gender="male"),
    item("2-s", product_id=2),
    item("1-m", gender="male"),
    item("child", gender="female", age_group="kids"),
    item("mug"),
    override("once", "male"),
]
IDS = [1, "1-s", "1-m", "2", "2-s", "child", "mug", "once", "unknown"]
VISITORS = [
    *people(6, 6),
    user(7, "female"),
    user("refused", "male", consent=False),
    *(view(None, item_id, anonymous_id="m0") for item_id in (1, "1-s", 1)),
]


class Followed:
    def __init__(self, clients=None):
        self.view, self.answers = TagView(SETTINGS, clients), []
        self.runner = Runner(SETTINGS, sink=self._sink)
        for client in ("default", "b"):
            self.send(client, CATALOGUE + VISITORS)

    def _sink(self, topic, outputs):
        if topic in TAG_TOPICS:
            encoded = ((key, tag and msgspec.json.encode(tag)) for key, tag in outputs)
            self.view.follow(topic, [SimpleNamespace(key=k, value=v) for k, v in encoded])
        elif topic == "filtered-recommendations":
            self.answers += [answer for _, answer in outputs]

    def send(self, client, events):
        self.runner.feed(batch_of([event | {"client_id": client} for event in events]))
        self.runner.settle()


def test_it_answers_as_the_workers_do():
    shop, rng = Followed(), random.Random(1)
    shop.send("default", [erase("m1"), override("once", None, ts="2026-02-01T00:00:00Z")])
    tags = shop.view
    users = [event.get("user_id") for event in VISITORS] + ["stranger", ""]
    for _ in range(300):
        client, user_id = rng.choice(["default", "b"]), rng.choice(users)
        items = rng.sample(IDS, rng.randint(0, 6))
        options = {
            "anonymous_id": "m0",
            "limit": rng.choice([None, 0, 2]),
            "context_item_id": rng.choice([None, None, *IDS[:4]]),
            "mode": rng.choice([None, None, "shadow"]),
        }
        shop.send(client, [request(user_id, items, **options)])
        ours, theirs = tags.filter(items, user_id, client_id=client, **options), shop.answers[-1]
        assert ours._asdict() == {name: getattr(theirs, name) for name in ours._fields}
    seen = {(answer.mode, answer.holdout) for answer in shop.answers if answer.removed}
    assert seen == {("drop", False), ("demote", False), ("shadow", False), ("shadow", True)}


def test_look_ups_give_whole_tags_and_tombstones_remove_them():
    shop = Followed()
    for tag in shop.runner.current("user-tags"):
        ids = {"anonymous_id": tag.anonymous_id, "client_id": tag.client_id}
        assert shop.view.user(tag.user_id, **ids) == tag
    products = [shop.view.item(item_id).item_id for item_id in (1, "1-s", "1-m", "2-s")]
    assert products == ["1", "1", "1-m", "2"]
    shop.send("default", [view("m1", "seen")])
    assert shop.view.item("seen").male_viewers == 1
    shop.send("default", [erase("m1")])
    assert (shop.view.user("m1"), shop.view.item("seen")) == (None, None)
    assert shop.view.user("m1", client_id="b").tag == "male"


def test_a_client_that_is_not_followed_is_refused_and_not_passed():
    tags = Followed(clients=["b"]).view
    assert tags.item(2, client_id="b").tag == "male"
    with pytest.raises(ValueError, match="'default' is not among those followed"):
        tags.filter([1, 2], "m0")


@pytest.mark.parametrize(("items", "limit"), [("tee", None), (["tee"], -1)])
def test_a_string_for_a_list_and_a_negative_limit_are_refused(items, limit):
    with pytest.raises(ValueError, match="Give a list"):
        TagView(SETTINGS).filter(items, "m0", limit=limit)
