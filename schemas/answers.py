"""What shops store in their gender and age fields, in seven languages."""

import re
from functools import lru_cache
from typing import Final

from aislewise.schemas.spelling import fold, word_set, words
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL, Tag

_MEN: Final = word_set(
    """m male males man mans men mens menswear masculine masc gent gents gentleman gentlemen guys
    mr mister sir him männlich maennlich mann männer maenner herr herren h homme hommes masculin
    monsieur hombre hombres masculino masculina varón caballero caballeros señor uomo uomini
    maschio maschile signore homem homens senhor mannelijk mannen heer heren dhr meneer"""
)
_WOMEN: Final = word_set(
    """f w female females woman womans women womens womenswear feminine fem lady ladies
    ladieswear mrs ms miss madam her weiblich frau frauen dame damen femme femmes féminin madame
    mme mlle mujer mujeres femenino femenina dama damas señora señoras sra donna donne femmina
    femminile signora mulher mulheres feminino feminina senhora v vrouw vrouwelijk vrouwen dames
    mevr mevrouw"""
)
_BOYS: Final = word_set(
    """boy boys junge jungen jungs knaben garçon garçons niño chico chicos bambino ragazzo menino
    meninos rapaz jongen jongens"""
)
_GIRLS: Final = word_set(
    """girl girls mädchen maedchen fille filles niña niñas chica chicas bambina bambine ragazza
    ragazze menina meninas rapariga meisje meisjes"""
)
_CHILDREN: Final = (_BOYS | _GIRLS) | word_set(
    """newborn newborns infant infants toddler toddlers kid kids kidswear child children childrens
    baby babies youth junior teen teens kind kinder kleinkind kleinkinder neugeborene säuglinge
    enfant enfants bébé bébés nourrisson nourrissons nouveau niños infantil nacido bambini ragazzi
    neonato neonati criança crianças nascido kinderen peuter peuters pasgeboren"""
)
_ADULTS: Final = word_set(
    "adult adults erwachsene adulte adultes adulto adultos adulti volwassene volwassenen"
)
_EVERYONE: Final = word_set(
    """unisex unisexe unissex unisexo u neutral neutre neutro neutraal genderless both all any
    everyone mixed mixte mixto misto beide alle tous todos tutti"""
)
# Words that leave an answer what it was: "cis woman", "Men's clothing", "pour femme".
_FILLERS: Final = word_set(
    """cis cisgender trans transgender gender sex for only clothing fashion wear s für pour para
    per da voor"""
)
# Written without spaces or punctuation: "N/A", "not set".
_PLACEHOLDERS: Final = word_set(
    """null nil none nan na undefined unknown unk u unset notset unspecified notspecified
    notprovided notavailable notknown notapplicable missing empty blank default select pleaseselect
    genderunspecified unbekannt inconnu nonrenseigné desconocido sconosciuto desconhecido
    onbekend"""
)
# ISO/IEC 5218 has 0 for "not known". Its 1 and 2 are not read: shops number them either way.
_NO_ANSWER: Final = re.compile(r"[\W0_]*|\\n")
_AGE: Final = re.compile(r"(\d{1,3}) ?(m|mo|mos|months?|y|yrs?|years?|t)\b(?! ?(?:\+|and|&))")
_FIRST_ADULT_YEAR: Final = 16


@lru_cache(maxsize=1024)
def declared_gender(text: str) -> Tag | None:
    """A user's own answer. Any answer but male or female is neutral; a placeholder is no answer.

    >>> [declared_gender(text) for text in ("F", " Männlich ", "prefer not to say", "N/A")]
    ['female', 'male', 'neutral', None]
    """
    said = words(text)
    if _NO_ANSWER.fullmatch(fold(text).strip()) or "".join(said) in _PLACEHOLDERS:
        return None
    answer = set(said) - _FILLERS
    if answer and answer <= _MEN | _BOYS:
        return MALE
    if answer and answer <= _WOMEN | _GIRLS:
        return FEMALE
    return NEUTRAL


@lru_cache(maxsize=1024)
def catalog_audience(text: str) -> Tag | None:
    """Whom an item's gender field names, if anyone.

    >>> [catalog_audience(text) for text in ("Women's", "Baby Boys", "Men, Women", "Kids")]
    ['female', 'male', 'neutral', None]
    """
    said = set(words(text))
    if not said <= _MEN | _WOMEN | _EVERYONE:
        # Among other words a single letter is no code: "V-neck", "H&M", "n/a".
        said = {word for word in said if len(word) > 1}
    male, female = bool(said & (_MEN | _BOYS)), bool(said & (_WOMEN | _GIRLS))
    if (male and female) or any(word.startswith("unis") for word in said & _EVERYONE):
        return NEUTRAL
    if male or female:
        return MALE if male else FEMALE
    return NEUTRAL if said & _EVERYONE else None


@lru_cache(maxsize=1024)
def is_for_children(gender: str | None, age_group: str | None) -> bool:
    """Whether an item's fields say that it is for children, and not for adults too.

    >>> is_for_children("Girls", None), is_for_children("male", "3-6 months")
    (True, True)
    >>> is_for_children("female", "adult")
    False
    """
    said = set(words(f"{gender or ''} {age_group or ''}"))
    if said & _ADULTS or _lists_adults_too(gender or ""):
        return False
    ages = _AGE.findall(fold(age_group or ""))
    young = [unit[0] == "m" or int(age) < _FIRST_ADULT_YEAR for age, unit in ages]
    return bool(said & _CHILDREN) or (bool(young) and all(young))


def _lists_adults_too(gender: str) -> bool:
    """True of "Women, Girls". "Female" alone is no sign of age."""
    said = set(words(gender))
    return bool(said & {"men", "mens", "women", "womens", "ladies"}) and bool(said & _CHILDREN)
