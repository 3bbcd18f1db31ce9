import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aislewise.models.keywords.reader import Reading, load_keywords
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings.shop import ShopSettings

LANGUAGES = ShopSettings().keyword_languages
KEYWORDS = load_keywords(LANGUAGES, ())

AUDIENCES = {
    "male": """Men's Tee|MENS TEE|Mens' Tee|Tee for men|Men’s Dress Shirt|2 x Men's socks
    |Men's Spider-Man Tee|Man Shirt|Gift for him|Men's skirt|Herrenhemd|Jacke für Männer
    |Chemise HOMME|Camisa de hombre|Giacca da uomo|Tênis Masculino|Herenschoenen
    |Gents watch|Men's Book Lover Shirt|Socks for Men Boys""",
    "female": """Women's Boyfriend Jeans|Ladies' coat|WOMAN JACKET|Women's tie|Women's boy shorts
    |Necklace for Women Girls|Damenjacke|Pull femme|Zapatos de MUJER|Scarpe donna|T-shirt donna
    |Calça feminina|Dames trui|Female watch|Women's baby blue top""",
    "neutral": "Unisex hoodie|Unisex clogs for men and women|Casquette unisexe|Gift for him & her",
}
SUGGESTIONS = {
    "male": """Silk Tie|Navy Striped Tie|Paisley tie, blue|Tie in wool|Cufflinks|Beard Oil|Krawatte
    |Cravate en soie|Corbata|Cravatta|Gravata|Stropdas""",
    "female": """Floral Dress|Maxi dresses|Tie-dye dress|Boyfriend Jeans|Sports Bra|Tie-front blouse
    |Sommerkleid|Rock aus Baumwolle|Robe longue|Jupe|Vestido|Gonna lunga|Saia|Zomerjurk""",
}
SILENT = """White V-Neck Tee|Dress Shirt|Dress shoes|Tie-dye hoodie|Silk tie-dye scarf|Spider-Man
    |Spider-Man T-shirt|Iron Man Socks|X-Men Hoodie|Wonder Woman Tee|Batman cap|Ramen bowl|Menthol
    |Manchester United shirt|Superman|Salad dressing|Bed skirt|Cable ties|Zip Tie|Hair ties|Tie rod
    |Duvet cover with corner ties|HDMI male to female adapter|USB cable, male|Dog dress|Skirt steak
    |Bow tie pasta|Shelves for handbags|Terry robe|Rock band tee|Donna Karan jeans|Good manners
    |Comme des Garçons wallet|Hombre Araña|Homem-Aranha|Herencia|Game Boy|Lady Gaga T-shirt
    |Nina Ricci|Máscara facial|Gonna be fine mug|Baby blue shirt|Babyliss dryer
    |Women-owned coffee"""
CONTRADICTORY = """Socks for men and women|Men's & Women's parka|Dress for Women Men
    |Herren Damen Mütze|Mug for woman and man|Men's unisex tee|Dress and necktie"""


def each(titles):
    return [title.strip() for title in titles.split("|")]


def cases(by_tag):
    return [(title, tag) for tag, titles in by_tag.items() for title in each(titles)]


def read(title="", description="", category=""):
    return KEYWORDS.read(title, description, category)


def tags(reading):
    return tuple(piece and piece.tag for piece in (reading.audience, reading.suggestion))


@pytest.mark.parametrize(("title", "tag"), cases(AUDIENCES))
def test_titles_that_name_an_adult_audience(title, tag):
    assert (*tags(read(title)), read(title).children) == (tag, None, False)


@pytest.mark.parametrize(("title", "tag"), cases(SUGGESTIONS))
def test_titles_that_only_suggest(title, tag):
    assert tags(read(title)) == (None, tag)


@pytest.mark.parametrize("title", each(SILENT))
def test_titles_that_say_nothing(title):
    assert read(title) == Reading()


@pytest.mark.parametrize("title", each(CONTRADICTORY))
def test_contradicting_keywords_decide_nothing(title):
    assert read(title) == Reading(contradicted=True)


@pytest.mark.parametrize(
    ("title", "tag"),
    [
        ("Girls' Dress", "female"),
        ("Baby Boy Shorts", "male"),
        ("Mädchenjacke", "female"),
        ("Camiseta niño", "male"),
        ("Kids' rain boots", None),
        ("Pyjamas for boys and girls", None),
    ],
)
def test_childrens_items(title, tag):
    assert (tags(read(title))[0], read(title).children) == (tag, True)


def test_categories_count_too():
    assert read("Tee", category="Clothing/Women/Tops").audience.reason == (
        'The category says "women".'
    )
    assert tags(read("Tee", category="Donna/Maglie")) == ("female", None)
    assert tags(read("Midi", category="Apparel/Dresses")) == (None, "female")
    assert tags(read("Oxford", category="Shirts/Dress Shirts")) == (None, None)
    assert read("Tee", category="Baby/Tops").children
    assert read("Men's tee", category="Women/Tops").contradicted
    assert read("Plug", category="Cables/Male") == Reading()


def test_a_works_title_names_its_subject_and_not_its_audience():
    assert read("The Women", "A story for men of the sea.", "Books/Fiction") == Reading()
    assert read("20th Century Women (DVD)") == Reading()
    assert tags(read("Strength Training for Women", category="Books")) == ("female", None)


@pytest.mark.parametrize(
    ("description", "tag"),
    [
        ("<p>A soft tee for <b>women</b>.</p>", "female"),
        ("<li>Our men&rsquo;s waterproof jacket</li>", "male"),
        ("A men's jacket. Also available as a women's jacket.", "male"),
        ("Made for men and women.", None),
        ("Two men started this firm. Wear it over a dress.", None),
        ('<a href="/for-women/">More</a><script>go("for women")</script>', None),
    ],
)
def test_a_description_only_suggests(description, tag):
    assert tags(read("Tee", description)) == (None, tag)


def test_a_description_does_not_undo_the_title():
    assert tags(read("Men's tee", "Loved by and made for women.")) == ("male", None)


def test_the_reason_quotes_the_word():
    assert read("Blaues Herrenhemd").audience.reason == 'The title says "herrenhemd".'
    assert read("Wrap Dress").suggestion.reason == (
        'The title says "dress", which is usually for women.'
    )


def test_languages_can_be_left_out():
    english = load_keywords(("en",), ())
    assert english.read("Chemise homme", "", "") == Reading()
    assert english.digest != KEYWORDS.digest
    assert load_keywords(LANGUAGES[::-1], ()).digest == KEYWORDS.digest
    with pytest.raises(AislewiseError, match=r"'sv'.*de, en, es"):
        load_keywords(("sv",), ())


def test_a_shops_own_file_adds_and_replaces(tmp_path):
    path = tmp_path / "own.toml"
    path.write_text(
        'ignore = ["leggings", "Ladies Lunch"]\n'
        '[male]\naudience = ["Herr*", "мужская"]\nsuggestion = ["skirt"]\n',
        encoding="utf-8-sig",
    )
    own = load_keywords(LANGUAGES, (str(path),))
    assert own.digest != KEYWORDS.digest
    for title, expected in {
        "Herrskjorta": ("male", None),
        "МУЖСКАЯ рубашка": ("male", None),
        "Utility skirt": (None, "male"),
        "Running leggings": (None, None),
        "Ladies Lunch tea": (None, None),
        "Ladies coat": ("female", None),
    }.items():
        assert tags(own.read(title, "", "")) == expected, title


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[mens]\n", "unknown field `mens`"),
        ('[male]\naudience = "herr"', "Expected `array`"),
        ("[male\n", "line 1"),
        ('ignore = ["501"]', "no digits"),
        ('ignore = ["a*b"]', "one star"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, cause):
    path = tmp_path / "own.toml"
    path.write_text(text)
    with pytest.raises(AislewiseError, match=f"own.toml.*{cause}"):
        load_keywords((), (str(path),))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*each(SILENT), *each(SUGGESTIONS["female"]), ",", "é", "男"])))
def test_letter_case_never_matters_and_both_genders_never_decide(parts):
    title = " ".join(parts)
    assert read(title.upper()) == read(title)
    assert tags(read(f"Men's women's {title}")) == (None, None)
