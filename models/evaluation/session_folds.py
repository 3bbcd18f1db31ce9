"""Three ways to keep test sessions apart from training ones."""

from collections.abc import Iterator
from enum import StrEnum

import numpy as np
from msgspec import Struct

from aislewise.models.training.arrays import (
    Flags,
)
from aislewise.models.training.session_examples import Examples


class By(StrEnum):
    VISITOR = "visitor"
    TIME = "time"
    ROW = "row"


class Fold(Struct, frozen=True):
    """All that a model gets to see. The rows outside `train` are the test, and have no label."""

    rows: Examples
    train: Flags

    @property
    def training(self) -> Examples:
        return self.rows.only(self.train)


def split(examples: Examples, by: By, folds: int, seed: int) -> Iterator[tuple[Fold, Flags]]:
    """Each fold with the labels of its test rows.

    By time, the sessions are cut into `folds + 1` periods of equal size. Each but the first is
    tested after training on those before it, and the periods after it don't exist yet.
    """
    count = len(examples.male)
    if by is By.TIME:
        starts = np.array([session.start for session in examples.sessions])
        period = np.searchsorted(np.sort(starts), starts) * (folds + 1) // count
        for now in range(1, folds + 1):
            yield _hide(examples.only(period <= now), period[period <= now] < now)
        return
    rng = np.random.default_rng(seed)
    unit = examples.visitor if by is By.VISITOR else np.arange(count)
    hand = (rng.permutation(unit[-1] + 1) % folds)[unit]
    for tested in range(folds):
        yield _hide(examples, hand != tested)


def shuffled(examples: Examples, seed: int) -> Examples:
    """The same sessions with their labels dealt out again, which leaves nothing to learn."""
    rng = np.random.default_rng([seed, 1])
    return Examples(examples.sessions, examples.visitor, rng.permutation(examples.male))


def _hide(rows: Examples, train: Flags) -> tuple[Fold, Flags]:
    return Fold(Examples(rows.sessions, rows.visitor, rows.male & train), train), rows.male[~train]
