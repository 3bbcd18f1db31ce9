import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aislewise.schemas.answers import catalog_audience, declared_gender, is_for_children
from aislewise.schemas.spelling import fold, prose, words

DECLARED = {
    "male": "M|male| MAN |Men|Herr|männlich|Homme|hombre|Masculino|uomo|homem|cis man|Mr.|men's",
    "female": "F|FEMALE|Women|w|weiblich|Femme|féminin|Mujer|donna|Feminino|vrouw|trans woman",
    "neutral": "non-binary|Prefer not to say|other|X|divers|unisex|both|male/female|not male"
    "|non-binary woman|autre|女|1",
    None: "| |null|NULL|N/A|n.a.|unknown|None|-|?|0|\\N|not specified|undefined|NaN",
}
AUDIENCES = {
    "male": "male|M|Men's|MENS|Menswear|Boys|Herren|homme|Baby Boy|Men's V-neck",
    "female": "F|Women|Ladieswear|Girls|Damen|Mujer|dames|W",
    "neutral": "unisex|UNISEX|neutral|Men, Women|M/F|boys & girls|Unisex Men|mixte|U",
    None: "|n/a|null|Kids|adult|blue|mael",
}


@pytest.mark.parametrize("tag", DECLARED)
def test_declared_gender(tag):
    answers = DECLARED[tag].split("|")
    assert {answer: declared_gender(answer) for answer in answers} == dict.fromkeys(answers, tag)


@pytest.mark.parametrize("tag", AUDIENCES)
def test_catalog_audience(tag):
    answers = AUDIENCES[tag].split("|")
    assert {answer: catalog_audience(answer) for answer in answers} == dict.fromkeys(answers, tag)


@pytest.mark.parametrize(
    "age_group", ["newborn", "Infant", "toddler", "KIDS", "Kinder", "3-6 months", "5-13 years"]
)
def test_age_groups_of_children(age_group):
    assert is_for_children("female", age_group)


@pytest.mark.parametrize(
    "age_group", [None, "", "adult", "teen, adult", "18+ years", "12 years and up", "14 years+"]
)
def test_age_groups_with_adults(age_group):
    assert not is_for_children("female", age_group)


def test_the_gender_field_can_name_children():
    assert is_for_children("Boys", None)
    assert not is_for_children("Women, Girls", None)


@pytest.mark.parametrize(
    "text", ["MEN’S", "Men´s", "men`s", "Men&#39;s", "Ｍｅｎ＇ｓ", "Me\u00adn's"]
)
def test_ways_to_type_a_possessive(text):
    assert words(text) == ["mens"]


def test_a_description_is_not_cut_inside_a_word():
    assert "men" not in words(prose("x" * 1996 + " mention"))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text())
def test_any_text_can_be_read(text):
    assert all(word and " " not in word for word in words(prose(text)))
    assert fold(text).lower() == fold(text)
    assert declared_gender(text) in ("male", "female", "neutral", None)
