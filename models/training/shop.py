"""Fit every part of one client's model that its history supports."""

from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from aislewise.models.keywords.learned import LearnedWords
from aislewise.models.keywords.reader import load_keywords
from aislewise.models.model import Inferred, ShopModel
from aislewise.models.sessions.model import SessionModel
from aislewise.models.training.em import fit_em
from aislewise.models.training.history import UNLISTED, History
from aislewise.models.training.leans import fit_leans
from aislewise.models.training.logistic import one_thread
from aislewise.models.training.outcome import NotFitted, Outcome
from aislewise.models.training.sessions import fit_sessions
from aislewise.models.training.words import Example, fit_words
from aislewise.schemas.settings.shop import ShopSettings
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL, Tag

Part = TypeVar("Part")


def fit_shop(history: History, settings: ShopSettings) -> tuple[ShopModel, list[Outcome]]:
    """The model, and what became of each of its parts."""
    outcomes = []

    def attempt(part: str, fit: Callable[[], tuple[Part, str]]) -> Part | None:
        try:
            fitted, detail = fit()
        except NotFitted as why:
            outcomes.append(Outcome(part, False, str(why)))
            return None
        outcomes.append(Outcome(part, True, detail))
        return fitted

    with one_thread():
        model = ShopModel(
            sessions=attempt("sessions", lambda: _sessions(history, settings)),
            words=attempt("learned words", lambda: _words(history, settings)),
            inferred=attempt("EM", lambda: _inferred(history, settings)) or {},
        )
        return attempt("leans", lambda: _with_leans(history, model)) or model, outcomes


def _sessions(history: History, settings: ShopSettings) -> tuple[SessionModel, str]:
    visitors = history.visitors()
    model = fit_sessions(visitors, settings.session_model)
    men = sum(visitor.male for visitor in visitors)
    women = len(visitors) - men
    sessions = sum(len(visitor.sessions) for visitor in visitors)
    return model, f"From {sessions:,} sessions of {men:,} men and {women:,} women."


def _words(history: History, settings: ShopSettings) -> tuple[LearnedWords, str]:
    examples = [
        Example(one.title, one.description, one.category, one.stated or one.counted)
        for one in history.products.values()
        if one.title or one.description or one.category
    ]
    men, women = (sum(example.tag == tag for example in examples) for tag in (MALE, FEMALE))
    tagged = f"{men:,} men's and {women:,} women's products among {len(examples):,} with any text"
    words = fit_words(examples, load_keywords(settings.keyword_languages, settings.keyword_files))
    if words is None:
        raise NotFitted(f"No reliable vocabulary could be learned from {tagged}.")
    return words, f"From {tagged}."


def _inferred(history: History, settings: ShopSettings) -> tuple[dict[str, Inferred], str]:
    inferred = fit_em(history, settings.threshold)
    if not inferred:
        raise NotFitted("No untagged product has buyers enough, and skewed enough, to tell.")
    new = sum(history.products.get(item_id, UNLISTED).counted is None for item_id in inferred)
    return inferred, f"It tags {len(inferred):,} products; known buyers left {new:,} of them open."


def _with_leans(history: History, model: ShopModel) -> tuple[ShopModel, str]:
    leans, weights = fit_leans(history, lambda item_id: _tag_under(model, history, item_id))
    detail = f"For {len(leans.traits):,} words, categories and products."
    return replace(model, leans=leans, weights=weights), detail


def _tag_under(model: ShopModel, history: History, item_id: str) -> Tag:
    product = history.products.get(item_id, UNLISTED)
    if product.children:
        return NEUTRAL
    if decided := product.stated or product.counted:
        return decided
    reading = model.read_item(item_id, product.title, product.description, product.category)
    guess = reading.inferred or reading.learned
    return guess.tag if guess else product.suggested or NEUTRAL
