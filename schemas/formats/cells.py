"""Values as tables hold them. Each reader passes on what is already not text."""

import re
from typing import Any, Final

from aislewise.schemas.errors import Unreadable
from aislewise.schemas.spelling import without_entities, without_markup

# What databases and data frames write for "no value". An id or a name is never compared to these.
MISSING: Final = frozenset(
    ("NULL", "null", "Null", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "NaT", "-")
)
_ANSWERS: Final = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "x", "granted"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "denied"), False),
}
# What a spreadsheet leaves of a long number.
ROUNDED: Final = re.compile(r"\d([.,]\d+)?[Ee]\+\d\d")
_AUDIENCE: Final = re.compile(
    r"(?i)(gender[:_ -]+)?((wo)?m[ae]n|(fe)?male|ladie|unisex|kid|boy|girl|baby|children)['’]?s?"
)


def read_id(value: Any) -> Any:
    """An id as it was typed, without what only keeps a spreadsheet from changing it.

    >>> read_id("007"), read_id("'007"), read_id('="007"')
    ('007', '007', '007')
    """
    if not isinstance(value, str) or value.isalnum():
        return value
    if ROUNDED.fullmatch(value):
        raise Unreadable(f"A spreadsheet has rounded the id {value!r}. Export the column as text.")
    if value.startswith('="') and value.endswith('"'):
        return value[2:-1]
    return value[1:] if value.startswith("'") and value[1:2].isdigit() else value


def value_name(value: Any) -> str:
    """The form in which a value is looked up among those that a mapping renames.

    >>> value_name(" Paid"), value_name(2.0), value_name(True)
    ('paid', '2', 'true')
    """
    return str(value).strip().casefold().removesuffix(".0")


def read_ids(value: Any) -> Any:
    """
    >>> read_ids('["a", "b"]'), read_ids("007|8")
    (['a', 'b'], ['007', '8'])
    """
    if not isinstance(value, str):
        return value
    return list(filter(None, (part.strip(" []\"'") for part in re.split("[,;|]", value))))


def read_number(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", value):
        raise Unreadable(f"The number {value!r} can be read in two ways. Leave out the comma.")
    if not re.fullmatch(r"[+-]?\d{1,15}([.,]\d*)?([Ee][+-]?\d\d?)?", value.strip()):
        raise Unreadable(f"{value[:40]!r} is not a number.")
    number = float(value.replace(",", "."))
    return int(number) if number.is_integer() else number


def read_answer(value: Any) -> bool | None:
    answer = None if value is None else _ANSWERS.get(str(value).lower())
    if answer is None and value is not None:
        raise Unreadable(f"{str(value)[:40]!r} is neither yes nor no.")
    return answer


def read_year(value: Any) -> int | None:
    """The year of a year or a date. It only sharpens a guess from a name, so doubt drops it.

    >>> read_year("14/05/1990"), read_year("1990.0"), read_year("05-14")
    (1990, 1990, None)
    """
    year = re.search(r"(?<!\d)(19|20)\d\d(?=\D|$|\d{4}$)", str(value))
    return int(year[0]) if year else None


def read_prose(value: Any) -> Any:
    r"""Markup would use up the length that a description is allowed.

    >>> read_prose("<p>Men&#39;s</p> <p>fit</p>")
    "Men's\nfit"
    """
    if not isinstance(value, str) or not ("<" in value or "&" in value):
        return value
    lines = without_entities(without_markup(value)).splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def audience_tags(tags: Any) -> list[str]:
    """Those of a product's free tags that say whom it is for.

    >>> audience_tags("2024, womens, gifts for men, Gender_Unisex")
    ['womens', 'Unisex']
    """
    names = tags if isinstance(tags, list) else str(tags).split(",")
    found = (_AUDIENCE.fullmatch(str(name).strip()) for name in names)
    return [tag[0].removeprefix(tag[1] or "") for tag in found if tag]
