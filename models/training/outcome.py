"""What became of each part of a model, in words for whoever ran `train`."""

from typing import NamedTuple


class NotFitted(Exception):
    """A shop's history can't support one part of the model. The message says why."""

    @classmethod
    def too_few(cls, needed: int, found: int, who: str) -> "NotFitted":
        return cls(f"It needs {needed} known users of each gender {who}; the rarer has {found}.")

    @classmethod
    def no_bearing(cls, evidence: str) -> "NotFitted":
        return cls(f"{evidence} told the gender of held-out users no better than chance.")


class Outcome(NamedTuple):
    part: str
    fitted: bool
    detail: str
