"""A column of ids that a spreadsheet or a data frame may have formatted as numbers."""

import re
from collections.abc import Sequence
from typing import Final

from aislewise.schemas.errors import Unreadable
from aislewise.schemas.settings.input import FormattedIds

_MARK: Final = "[,.'’ \xa0\u2009\u202f]"
# 262,799 and India's 2,62,799, with or without decimals of zero; or 262799.00.
_FORMATTED: Final = re.compile(
    rf"(?P<grouped>[1-9]\d{{0,2}}(?P<mark>{_MARK})\d{{3}}((?P=mark)\d{{3}})*|[1-9]\d?(,\d\d)+,\d{{3}})"
    r"((?!(?P=mark))[.,]00?)?|(?P<whole>[1-9]\d*)[.,]00"
)
_MARKED_DIGITS: Final = re.compile(rf"\d+({_MARK}\d+)+")
_FLOAT: Final = re.compile(r"[1-9]\d{0,14}\.0")


class IdColumn:
    """262.799 may be the number 262799 or a real id, so the column or a setting has to say.

    >>> IdColumn(["262.799"], "numbers").read("262.799")
    '262799'
    >>> IdColumn(["262.799", "262.8"], None).read("262.799")
    '262.799'
    """

    def __init__(self, sample: Sequence[str], formatted: FormattedIds | None) -> None:
        self._formatted = formatted
        # A data frame writes all of a column's whole numbers as 12.0 once one of them is missing.
        self._are_floats = bool(sample) and all(map(_FLOAT.fullmatch, sample))
        # The marks that these ids have in places where no number format would put them.
        self._own_marks = {
            mark
            for given in sample
            if _MARKED_DIGITS.fullmatch(given) and not _FORMATTED.fullmatch(given)
            for mark in re.findall(_MARK, given)
        }

    def read(self, given: str) -> str:
        if given.isalnum() or self._formatted == "text":
            return given
        if self._are_floats:
            return given.removesuffix(".0")
        if not (number := _FORMATTED.fullmatch(given)):
            return given
        digits = re.sub(_MARK, "", number["grouped"] or number["whole"])
        if self._formatted == "numbers":
            return digits
        if self._own_marks.issuperset(re.findall(_MARK, given)):
            return given
        raise Unreadable(
            f"The id {given[:40]!r} may be {digits[:40]} with a spreadsheet's thousands separators "
            'or decimals. Set formatted_ids under [input] to "numbers" if so, or else to "text".'
        )
