"""What a tracker knows about a user, under whichever names the shop chose."""

from collections.abc import Mapping
from typing import Any

from aislewise.schemas.formats.columns import PROFILE_FIELDS
from aislewise.schemas.formats.fields import Fields
from aislewise.schemas.formats.rows import READERS
from aislewise.schemas.formats.table import plain


def profile_fields(traits: Mapping[str, Any]) -> Fields:
    """
    >>> profile_fields({"firstName": "Ada", "birthday": "1990-05-14", "plan": "gold"})
    {'first_name': 'Ada', 'birth_year': 1990}
    """
    fields = {}
    for name, value in traits.items():
        field = PROFILE_FIELDS.get(plain(name))
        if field and value != "" and not isinstance(value, dict | list):
            fields[field] = READERS[field](value) if field in READERS else value
    return fields
