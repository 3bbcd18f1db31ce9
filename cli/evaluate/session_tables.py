"""The session report as text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from msgspec.structs import astuple

from aislewise.models.evaluation.session_folds import By
from aislewise.models.evaluation.session_report import Protocol, Report, Result

_MEANINGS: Final = {
    By.VISITOR: "Visitors never seen in training.",
    By.TIME: "Later sessions, some of them by visitors seen in training.",
    By.ROW: "The paper's protocol. Its visitors are also in training, which flatters any model.",
}
_PAPER: Final = "Paper's F1: female, male, macro, micro"


def report_lines(report: Report) -> Iterator[str]:
    yield (
        f"{report.sessions:,} sessions of {report.visitors:,} visitors; "
        f"{report.male_sessions:,} are labelled male. Seed {report.seed}."
    )
    if report.shuffled_labels:
        yield "The labels are shuffled, so balanced accuracy and AUC should be near 0.5."
    for protocol in report.protocols:
        yield from _protocol(protocol)


def _protocol(protocol: Protocol) -> Iterator[str]:
    results = protocol.results
    yield f"\n{protocol.folds} folds by {protocol.by}. {_MEANINGS[protocol.by]}\n"
    header = ["Model", "Balanced accuracy", "AUC", "Macro-F1", "Micro-F1"]
    served = [result for result in results if result.kind == "served"]
    yield from _table([*header, "Calibration error", "Tagged", "Tags right"], map(_served, served))
    if others := [result for result in results if result.kind != "served"]:
        yield "\nWith strangers' rows as neighbours, which no stream can serve:\n"
        has_paper = any(result.paper for result in others)
        rows = ([*_headline(result), _published(result)] for result in others)
        yield from _table([*header, _PAPER if has_paper else ""], rows)
    yield "\nPrecision, recall and F1:\n"
    yield from _table(["Model", "Female", "Male", "Macro", "Micro"], map(_retrievals, results))


def _headline(result: Result) -> list[str]:
    found = result.measures
    figures = (found.balanced_accuracy, found.auc, found.macro.f1, found.micro.f1)
    return [result.model, *(_figures([figure]) for figure in figures)]


def _served(result: Result) -> list[str]:
    found = result.measures.calibration
    figures = (found.error, found.tagged, found.tags_right) if found else (None,) * 3
    return [*_headline(result), *(_figures([figure]) for figure in figures)]


def _published(result: Result) -> str:
    return _figures(astuple(result.paper)) if result.paper else ""


def _retrievals(result: Result) -> list[str]:
    found = result.measures
    parts = (found.female, found.male, found.macro, found.micro)
    return [result.model, *(_figures(astuple(part)) for part in parts)]


def _figures(figures: Iterable[float | None]) -> str:
    return " ".join("-" if figure is None else f"{figure:.4f}" for figure in figures)


def _table(header: list[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for cells in lines:
        yield "  " + "   ".join(map(str.ljust, cells, widths)).rstrip()
