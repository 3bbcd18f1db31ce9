"""How well sessions were classified."""

from collections.abc import Sequence
from typing import Final

import numpy as np
from msgspec import Struct
from sklearn.metrics import balanced_accuracy_score, precision_recall_fscore_support, roc_auc_score

from aislewise.models.sessions.odds import sure_tag
from aislewise.models.training.arrays import (
    Flags,
    Floats,
)
from aislewise.schemas.tags import MALE, NEUTRAL

_BINS: Final = 10


class Verdicts(Struct, frozen=True):
    """One fold's `p_male` with the training share of men, or an SVM's margins with None."""

    scores: Floats
    share_male: float | None = None

    def likelier_male(self) -> Flags:
        return self.scores > (0 if self.share_male is None else 0.5)

    def above_share(self) -> Flags:
        return self.scores > (self.share_male or 0)


class Retrieval(Struct, frozen=True):
    precision: float
    recall: float
    f1: float


class Bin(Struct, frozen=True):
    sessions: int
    p_male: float
    men: float


class Calibration(Struct, frozen=True):
    """`error` is the mean gap between p_male and the share of men, over the `bins`.

    `tagged` is the share of sessions that aren't neutral, and `tags_right` their accuracy.
    """

    brier: float
    error: float
    bins: list[Bin]
    tagged: float
    tags_right: float | None


class Measures(Struct, frozen=True):
    """Over the test sessions of all folds together. No session is left undecided.

    Precision, recall and F1 take the likelier gender. Balanced accuracy cuts p_male at the
    training share of men.
    """

    sessions: int
    female: Retrieval
    male: Retrieval
    macro: Retrieval
    micro: Retrieval
    balanced_accuracy: float
    auc: float
    macro_f1_by_fold: list[float]
    calibration: Calibration | None


def measure(folds: Sequence[tuple[Verdicts, Flags]]) -> Measures:
    """From each fold's verdicts and true labels."""
    male = np.concatenate([labels for _, labels in folds])
    scores = np.concatenate([verdicts.scores for verdicts, _ in folds])
    said = np.concatenate([verdicts.likelier_male() for verdicts, _ in folds])
    above = np.concatenate([verdicts.above_share() for verdicts, _ in folds])
    tags = [
        sure_tag(p_male, verdicts.share_male)
        for verdicts, _ in folds
        if verdicts.share_male is not None
        for p_male in verdicts.scores.tolist()
    ]
    return Measures(
        sessions=len(male),
        female=_retrieval(~male, ~said, "binary"),
        male=_retrieval(male, said, "binary"),
        macro=_retrieval(male, said, "macro"),
        micro=_retrieval(male, said, "micro"),
        balanced_accuracy=_figure(balanced_accuracy_score(male, above)),
        auc=_figure(roc_auc_score(male, scores)),
        macro_f1_by_fold=[
            _retrieval(labels, verdicts.likelier_male(), "macro").f1 for verdicts, labels in folds
        ],
        calibration=_calibration(male, scores, tags) if tags else None,
    )


def _retrieval(truth: Flags, said: Flags, average: str) -> Retrieval:
    figures = precision_recall_fscore_support(truth, said, average=average, zero_division=0)
    return Retrieval(*map(_figure, figures[:3]))


def _calibration(male: Flags, p_male: Floats, tags: Sequence[str]) -> Calibration:
    tenth = np.minimum(p_male * _BINS, _BINS - 1).astype(int)
    bins = [
        Bin(int(rows.sum()), _figure(p_male[rows].mean()), _figure(male[rows].mean()))
        for rows in (tenth == at for at in np.unique(tenth))
    ]
    tagged = np.array(tags) != NEUTRAL
    right = (np.array(tags) == MALE) == male
    return Calibration(
        brier=_figure(((p_male - male) ** 2).mean()),
        error=_figure(np.abs(np.bincount(tenth, p_male - male)).sum() / len(male)),
        bins=bins,
        tagged=_figure(tagged.mean()),
        tags_right=_figure(right[tagged].mean()) if tagged.any() else None,
    )


def _figure(value: float | np.floating) -> float:
    return round(float(value), 4)
