"""Any order and any repeats of the same events end in the same counts, balance and item tags."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scenario import T0, EmbeddedShop, erase, item, override, purchase, refund, user, view

# Small enough that events collide, and that caps and thresholds are reached.
SETTINGS = {
    "pseudo_count": 0,
    "significance": 0.6,
    "max_items_per_shopper": 4,
    "max_order_lines_per_shopper": 7,
}
users = st.sampled_from(["u1", "u2", 3, "3"])
items = st.sampled_from(["tee", "cap", "s", "m", 5])
orders = st.sampled_from([None, "o1", "o2"])
times = st.integers(T0, T0 + 3)
devices = st.sampled_from([None, None, "phone"])
quantities = st.sampled_from([None, 1, 2])
genders = st.sampled_from(["male", "F", "non-binary", None])


def with_some(base, **optional):
    return st.builds(dict.__or__, base, st.fixed_dictionaries({"ts": times}, optional=optional))


views = with_some(st.builds(view, users, items), anonymous_id=devices)
purchases = with_some(
    st.builds(purchase, users, items), order_id=orders, quantity=quantities, gift=st.booleans()
)
refunds = with_some(st.builds(refund, users), order_id=orders, item_id=items, quantity=quantities)
profiles = with_some(
    st.builds(user, users),
    gender=genders,
    first_name=st.sampled_from(["James", "Maria", "Xqzt", None]),
    consent=st.sampled_from([True, True, False]),
    anonymous_id=devices,
)
declarations = with_some(st.builds(user, users, st.sampled_from(["male", "female"])))
listings = with_some(
    st.builds(item, items),
    title=st.sampled_from(["Men's Tee", "Dress", "Tee"]),
    gender=genders,
    variant_ids=st.lists(items, max_size=2),
    product_id=st.none() | items,
)
overrides = with_some(
    st.builds(override, items, st.sampled_from(["male", "female", None])),
    expires=st.sampled_from([T0, "2999-01-01"]),
)
histories = st.builds(
    lambda *parts: [event for part in parts for event in part],
    st.lists(declarations, min_size=2, max_size=4),
    st.lists(views | purchases, min_size=4, max_size=20),
    st.lists(refunds | profiles | listings | overrides, max_size=10),
    st.lists(st.builds(erase, users), max_size=1),
)


def outcome(batches):
    shop = EmbeddedShop(**SETTINGS)
    for batch in batches:
        shop.send(batch)
    return shop.items, shop.balance


@settings(max_examples=300)
@given(histories, st.randoms(use_true_random=False))
def test_order_batching_and_repeats_change_nothing(events, random):
    again = events + random.choices(events, k=random.randrange(8))
    random.shuffle(again)
    size = random.choice([1, 1, 3, 100])
    assert outcome([again[at : at + size] for at in range(0, len(again), size)]) == outcome(
        [events]
    )


@given(st.lists(views | purchases, max_size=30), st.lists(declarations, min_size=1, max_size=6))
def test_profiles_that_come_last_give_the_counts_of_a_plain_tally(events, declared):
    shop = EmbeddedShop()
    for event in events + declared:
        shop.send(event)
    by_time = sorted(declared, key=lambda event: (event["ts"], event["gender"]))
    gender = {str(event["user_id"]): event["gender"] for event in by_time}
    facts = {(e["type"], str(e["item_id"]), str(e["user_id"])) for e in events if not e.get("gift")}
    expected = Counter(
        (item_id, f"{gender[who]}_{'viewers' if kind == 'view' else 'buyers'}")
        for kind, item_id, who in facts
        if who in gender
    )
    counted = {
        (item_id, name): count
        for item_id, tag in shop.items.items()
        for name, count in tag.items()
        if name.endswith(("_buyers", "_viewers")) and count
    }
    assert counted == expected


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(0, 1500), st.sampled_from("mf"), st.integers(0, 3)), max_size=60
    ),
    st.randoms(use_true_random=False),
)
def test_views_in_any_order_form_the_same_sessions(seen, random):
    catalogue = [item(f"{tag[0]}{n}", gender=tag) for tag in ("male", "female") for n in range(4)]
    events = [view("u", f"{side}{n}", ts=T0 + minute * 60_000) for minute, side, n in sorted(seen)]

    def sessions(batches):
        shop = EmbeddedShop().send(catalogue)
        for batch in batches:
            shop.send(batch)
        return sorted(session["p_male"] for session in shop.sessions("u").values())

    assert sessions(random.sample(events * 2, 2 * len(events))) == sessions([events])
