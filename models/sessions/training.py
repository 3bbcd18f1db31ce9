"""Fit a session classifier to the visitors whose gender is known."""

from collections import Counter
from collections.abc import Sequence
from typing import Final

from aislewise.models.sessions.model import SessionModel
from aislewise.models.sessions.odds import logit
from aislewise.models.sessions.visitors import Visitor
from aislewise.schemas.settings.sessions import SessionOptions

MIN_VISITORS_PER_GENDER: Final = 10


def fit_sessions(
    visitors: Sequence[Visitor], options: SessionOptions | None = None
) -> SessionModel | None:
    """None when either gender has fewer than `MIN_VISITORS_PER_GENDER` visitors with views."""
    visitors = [visitor for visitor in visitors if visitor.sessions]
    men = sum(visitor.male for visitor in visitors)
    if min(men, len(visitors) - men) < MIN_VISITORS_PER_GENDER:
        return None
    share = men / len(visitors)
    seen: Counter[str] = Counter()
    male: Counter[str] = Counter()
    for visitor in visitors:
        paths = {path for session in visitor.sessions for path in session.categories if path}
        seen.update(paths)
        if visitor.male:
            male.update(paths)
    leanings = {
        path: logit((male[path] + 5 * share) / (count + 5)) - logit(share)
        for path, count in seen.items()
    }
    return SessionModel(share, ((options or SessionOptions()).window or 3) - 1, leanings)
