"""Cross-validate the session classifiers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Final, Literal

import numpy as np
from msgspec import Struct

from aislewise.models.evaluation.session_ablation import PUBLISHED, Published, ablation
from aislewise.models.evaluation.session_file_order import file_order_stack
from aislewise.models.evaluation.session_folds import By, Fold, shuffled, split
from aislewise.models.evaluation.session_measures import Measures, Verdicts, measure
from aislewise.models.evaluation.session_served import served
from aislewise.models.sessions.visitors import Session
from aislewise.models.training.arrays import (
    Flags,
)
from aislewise.models.training.logistic import one_thread
from aislewise.models.training.session_examples import Examples
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.pakdd import Row
from aislewise.schemas.settings.sessions import SessionOptions
from aislewise.schemas.tags import MALE

# What the stream can serve, the paper's experiment, and our best under the paper's protocol.
Kind = Literal["served", "ablation", "file order"]

_STACK: Final = "file-order stack"
_PUBLISHED_FOLDS: Final = 3


class Plan(Struct, frozen=True):
    """`is_pakdd` says that the rows are in the order of a file like the paper's."""

    by: Sequence[By]
    folds: Sequence[int]
    seed: int = 0
    shuffle_labels: bool = False
    ablation: bool = True
    is_pakdd: bool = False


class Result(Struct, frozen=True):
    model: str
    kind: Kind
    measures: Measures
    paper: Published | None


class Protocol(Struct, frozen=True):
    by: By
    folds: int
    results: list[Result]


class Report(Struct, frozen=True):
    sessions: int
    visitors: int
    male_sessions: int
    seed: int
    shuffled_labels: bool
    protocols: list[Protocol]


def pakdd_examples(rows: Sequence[Row]) -> Examples:
    """In file order, each session with its own label."""
    names = np.array([row.visitor_id for row in rows])
    return Examples(
        [Session(row.items, row.categories, row.start, row.end) for row in rows],
        np.cumsum(np.concatenate([[0], names[1:] != names[:-1]])),
        np.array([row.gender == MALE for row in rows]),
    )


def evaluate_sessions(examples: Examples, options: SessionOptions, plan: Plan) -> Report:
    if plan.shuffle_labels:
        examples = shuffled(examples, plan.seed)
    with one_thread():
        protocols = [
            _protocol(examples, options, plan, by, folds) for by in plan.by for folds in plan.folds
        ]
    return Report(
        sessions=len(examples.male),
        visitors=len(np.unique(examples.visitor)),
        male_sessions=int(examples.male.sum()),
        seed=plan.seed,
        shuffled_labels=plan.shuffle_labels,
        protocols=protocols,
    )


def _protocol(
    examples: Examples, options: SessionOptions, plan: Plan, by: By, folds: int
) -> Protocol:
    tested: defaultdict[tuple[str, Kind], list[tuple[Verdicts, Flags]]] = defaultdict(list)
    for fold, labels in split(examples, by, folds, plan.seed):
        if not len(labels):
            raise AislewiseError(f"There are too few distinct {by}s for {folds} folds.")
        for name, kind, verdicts in _contenders(fold, options, plan, by):
            tested[name, kind].append((verdicts, labels))
    is_comparable = plan.is_pakdd and folds == _PUBLISHED_FOLDS and not plan.shuffle_labels
    results = [
        Result(name, kind, measure(verdicts), PUBLISHED.get(name) if is_comparable else None)
        for (name, kind), verdicts in tested.items()
    ]
    return Protocol(by, folds, results)


def _contenders(
    fold: Fold, options: SessionOptions, plan: Plan, by: By
) -> Iterator[tuple[str, Kind, Verdicts]]:
    for name, verdicts in served(fold, options):
        yield name, "served", verdicts
    if by is By.ROW and plan.ablation:
        for name, verdicts in ablation(fold):
            yield name, "ablation", verdicts
    if by is By.ROW and plan.is_pakdd:
        yield _STACK, "file order", file_order_stack(fold)
