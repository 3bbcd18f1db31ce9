from random import Random

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from aislewise.cli.evaluate.chance import tagged_by_chance
from aislewise.cli.evaluate.em import simulated_gain
from aislewise.models.evaluation.simulated import Recipe
from aislewise.models.leans import Leans, traits
from aislewise.models.model import ShopModel
from aislewise.models.training.em import fit_em
from aislewise.models.training.history import Customer, History, Product
from aislewise.models.training.leans import fit_leans
from aislewise.models.training.outcome import NotFitted
from aislewise.models.training.shop import fit_shop
from aislewise.schemas.settings import Settings
from aislewise.schemas.settings.shop import ShopSettings
from aislewise.streams.history import histories
from tests.scenario import EmbeddedShop, item


def history_of(simulated, products=None):
    rows = zip(simulated.male, simulated.known, simulated.baskets, strict=True)
    customers = [
        Customer(male if known else None, list(map(str, basket))) for male, known, basket in rows
    ]
    return History(customers, products or {})


def untagged(item_id):
    return "neutral"


def test_em_halves_the_untagged_gendered_items_in_the_published_tags():
    gain = simulated_gain(Settings(), Recipe(users=2_000, items=300), seed=1)
    assert gain.before > 100
    assert gain.after <= gain.before / 2
    assert gain.right >= 0.97 * gain.tagged


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("share_male", [0.5, 0.1])
def test_two_camps_of_taste_are_not_taken_for_genders(share_male, seed):
    recipe = Recipe(3_000, share_male, items=200, share_gendered=0, tastes=2, loyalty=100)
    with pytest.raises(NotFitted, match="no better than chance"):
        fit_em(history_of(recipe.simulate(seed)), 0.6)


@pytest.mark.parametrize(("men_in_camp", "is_tagged"), [(0.68, False), (0.95, True)])
def test_em_does_not_inflate_a_mild_skew(men_in_camp, is_tagged):
    random, customers = Random(0), []
    for number in range(4_000):
        camp = number % 2
        male = random.random() < (men_in_camp if camp else 1 - men_in_camp)
        bought = [f"{camp}-{item}" for item in random.sample(range(100), 12)]
        customers.append(Customer(male if random.random() < 0.1 else None, bought))
    assert len(fit_em(History(customers), 0.6)) == (200 if is_tagged else 0)


def test_em_leaves_stated_tags_alone_and_follows_the_threshold():
    simulated = Recipe(users=2_000, items=200).simulate(2)
    usual = fit_em(history_of(simulated), 0.6)
    stated = next(iter(usual))
    assert stated not in fit_em(history_of(simulated, {stated: Product(stated="neutral")}), 0.6)
    assert set(fit_em(history_of(simulated), 0.85)) < set(usual)


@pytest.mark.parametrize(("women_per_man", "buyers"), [(1, 30), (200, 60), (200, 300)])
def test_next_to_nothing_is_tagged_where_gender_has_no_bearing(women_per_man, buyers):
    assert max(tagged_by_chance(Settings(), women_per_man, buyers, items=100, seed=1)) <= 1


def test_the_chance_report_sees_what_the_guard_prevents():
    unguarded = Settings(ShopSettings(significance=1))
    assert min(tagged_by_chance(unguarded, 200, 60, items=100, seed=1)) > 50


def grooming(bearing):
    """No product is bought twice, so only words can tell anything."""
    random, history = Random(0), History()
    for number in range(300):
        male, bought = number % 3 == 0, [f"{number}-{line}" for line in range(6)]
        for item_id in bought:
            own = male if random.random() < bearing else random.random() < 0.5
            history.products[item_id] = Product(f"{'Cedar' if own else 'Rose'} soap")
        history.customers.append(Customer(male, bought))
    return history


def test_leans_reach_a_new_product_through_its_words_and_name_no_rare_one():
    leans, _ = fit_leans(grooming(bearing=0.6), untagged)
    cedar, rose = (leans.read("new", f"{one} candle", "", "neutral") for one in ("Cedar", "Rose"))
    assert cedar > 0 > rose
    assert not any(trait.startswith("#") for trait in leans.traits)


def test_no_leans_where_gender_has_no_bearing():
    with pytest.raises(NotFitted, match="no better than chance"):
        fit_leans(grooming(bearing=0), untagged)


@pytest.mark.parametrize(
    "customers",
    [
        [],
        [Customer(True, ["a", "b", "c"])] * 50,
        [Customer(n % 2 == 0, ["a", "b", "c"]) for n in range(100)],
        [Customer(n % 2 == 0, [f"a{n}", f"b{n}", f"c{n}"]) for n in range(100)],
    ],
    ids=["nobody", "one gender", "one basket", "nothing in common"],
)
@pytest.mark.filterwarnings("error")
def test_a_history_with_nothing_to_learn_says_why_for_each_part(customers):
    model, outcomes = fit_shop(History(customers), ShopSettings())
    assert model == ShopModel()
    assert [(one.fitted, one.detail[-1]) for one in outcomes] == [(False, ".")] * 4


def test_fitting_holds_blas_to_one_thread_and_then_lets_go(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen = []
    monkeypatch.setattr("aislewise.models.training.shop.fit_em", lambda *_: seen.append(threads()))
    with threadpool_limits(2, "blas"):
        before = threads()
        fit_shop(History(), ShopSettings())
        assert (seen, threads()) == ([{1}], before)


def test_the_stream_reads_an_item_with_the_traits_that_training_did():
    events = [item("razor", "Men's razor", category="Shaving"), item("toy", "Boys' razor")]
    products = histories(EmbeddedShop().send(events).runner)["default"].products
    for item_id, one in products.items():
        own = traits(item_id, one.title, one.category, one.worded)
        model = ShopModel(leans=Leans({"male:": 100.0} | dict.fromkeys(own, 1.0)))
        runner = EmbeddedShop(models={"default": model}).send(events).runner
        assert runner.context.shop("default").shelf.lean(item_id) == len(own)
