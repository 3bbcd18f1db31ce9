import random

import msgspec
import pytest

from aislewise.models.keywords.learned import LearnedWords
from aislewise.models.training.words import Example, fit_words

CUTS = {"female": ["peplum", "ruched", "sweetheart"], "male": ["henley", "muscle", "rugged"]}
COLOURS = ["black", "white", "navy", "pink", "olive", "grey", "sand", "red"]
GARMENTS = ["tee", "jacket", "sweater", "coat", "vest"]
GOODS = ["phone case", "coffee beans", "desk lamp", "water bottle"]


def garments(rng, tag, count, labelled=True, says=""):
    return [
        Example(
            f"{says}{rng.choice(COLOURS)} {rng.choice(CUTS[tag])} {rng.choice(GARMENTS)} {number}",
            "",
            "",
            tag if labelled else None,
        )
        for number in range(count)
    ]


def shop(women, men, **how):
    rng = random.Random(1)
    return garments(rng, "female", women, **how) + garments(rng, "male", men, **how)


def tag_of(model, title):
    evidence = model.read(title, "", "")
    return evidence and evidence.tag


@pytest.mark.parametrize(("women", "men"), [(200, 200), (30, 30), (2000, 20)])
def test_a_new_product_is_tagged_by_its_telling_words_alone(women, men):
    model = fit_words(shop(women, men))
    assert tag_of(model, "Navy Peplum Coat") == "female"
    assert tag_of(model, "Navy Henley Coat") == "male"
    assert tag_of(model, "Peplum Cardigan") == "female"
    for title in ("Navy coat", "Coffee beans", "Rugged phone case", "", "42"):
        assert tag_of(model, title) is None, title


def test_the_reason_starts_with_the_most_telling_word():
    evidence = fit_words(shop(200, 200)).read("Navy Peplum Coat", "", "")
    assert evidence.source == "learned"
    assert evidence.reason.startswith("It is worded like this shop's women's items: \"peplum\"")


def test_kinds_of_product_that_are_for_nobody_stay_untagged():
    tagged = shop(200, 200)
    tagged += [Example(f"ruched {good} {n}", "", "", "female") for good in GOODS for n in range(3)]
    rest = [
        Example(f"{look} {good} {n}", "", "", None)
        for look in ("ruched", "rugged", *COLOURS)
        for good in GOODS
        for n in range(10)
    ]
    assert tag_of(fit_words(tagged), "ruched phone case") == "female"
    model = fit_words(tagged + rest + shop(50, 50, labelled=False))
    assert tag_of(model, "ruched phone case") is None
    assert tag_of(model, "pink ruched tee") == "female"


def test_items_tagged_by_a_keyword_teach_their_other_words():
    rng = random.Random(2)
    examples = garments(rng, "female", 100, says="For women: ")
    examples += garments(rng, "male", 100, says="Men's ")
    model = fit_words(examples + shop(100, 100, labelled=False))
    assert not {"twomen", "tmens", "tfor"} & set(model.weights)
    assert (tag_of(model, "red muscle vest"), tag_of(model, "red ruched vest")) == (
        "male",
        "female",
    )


def test_words_of_unisex_items_are_not_taken_for_a_gender():
    unisex = [Example(f"rugged rain poncho {n}", "", "", "neutral") for n in range(40)]
    model = fit_words(shop(200, 200) + unisex)
    assert tag_of(model, "rugged rain poncho") is None
    assert tag_of(model, "olive rugged coat") == "male"


@pytest.mark.parametrize(("count", "female_share"), [(30, 0.5), (600, 0.5), (1500, 0.99)])
@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_learned_from_tags_that_words_have_no_bearing_on(count, female_share, seed):
    rng = random.Random(seed)
    examples = [
        example._replace(tag="female" if rng.random() < female_share else "male")
        for example in shop(count // 2, count // 2)
    ]
    assert fit_words(examples) is None


def test_sizes_of_one_product_do_not_vouch_for_each_other():
    names = [a + b + c for a in "bdfgk" for b in "aeiou" for c in "lr"]
    examples = [
        Example(f"{name} tee {size}", "Soft cotton.", "", ("male", "female")[number % 2])
        for number, name in enumerate(names)
        for size in ("S", "M", "L", "XL")
    ]
    assert fit_words(examples) is None


@pytest.mark.parametrize(
    "examples",
    [
        [],
        shop(3, 3),
        shop(300, 0),
        [Example(str(n), "", "", ("male", "female")[n % 2]) for n in range(40)],
    ],
)
def test_too_little_to_learn_from(examples):
    assert fit_words(examples) is None


def test_the_model_is_plain_data_and_the_same_in_any_order():
    examples = shop(60, 60) + shop(20, 20, labelled=False)
    model = fit_words(examples)
    assert msgspec.json.decode(msgspec.json.encode(model), type=LearnedWords) == model
    assert fit_words(examples[::-1] + examples) == model
