"""What the pipeline made of a simulated shop, set against the shop's known truth."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Final

from msgspec import Struct
from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from aislewise.cli.simulation.shop import MENS_TEE, WOMENS_TEE, SimulatedShop
from aislewise.cli.terminal import table, tag_text
from aislewise.schemas.events import Recommendation
from aislewise.schemas.outputs import FilteredRecommendation, ItemTag, UserTag
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL

_EXAMPLE: Final = "example"
_LIST_LENGTH: Final = 6


class Summary:
    """`note` is a sink for the embedded runner."""

    def __init__(self, shop: SimulatedShop) -> None:
        self._shop = shop
        self._items: dict[str, ItemTag] = {}
        self._users: dict[str, UserTag] = {}
        self._answers: dict[str, FilteredRecommendation] = {}

    def note(self, topic: str, records: Sequence[tuple[bytes, Struct | None]]) -> None:
        for _, output in records:
            if isinstance(output, ItemTag):
                self._items[output.item_id] = output
            elif isinstance(output, UserTag) and output.user_id:
                self._users[output.user_id] = output
            elif isinstance(output, FilteredRecommendation):
                self._answers[output.request_id] = output

    def example_request(self, ts: int) -> Recommendation:
        """The tees and the best seller of each other kind of tag, for a woman."""
        ranked = sorted(self._items.values(), key=lambda t: -t.male_buyers - t.female_buyers)
        kinds: dict[tuple[str, str], ItemTag] = {}
        for tag in (self._items[WOMENS_TEE], self._items[MENS_TEE], *ranked):
            kinds.setdefault((tag.tag, tag.source), tag)
        chosen = list(kinds.values())[:_LIST_LENGTH]
        women = (user for user in self._users.values() if user.tag == FEMALE)
        return Recommendation(
            ts=ts,
            request_id=_EXAMPLE,
            user_id=min(str(user.user_id) for user in women),
            items=[tag.item_id for tag in ranked if tag in chosen],
        )

    def render(self, request: Recommendation, events: int, days: int) -> Iterator[RenderableType]:
        recipe = self._shop.recipe
        yield Text.assemble(
            ("A simulated shop", "bold"),
            f": {recipe.users:,} users, {recipe.items} items, {events:,} events in {days} days",
            (f" (seed {recipe.seed})", "dim"),
        )
        yield from _section("Two tees with one title, told apart by their buyers", *self._tees())
        user = self._users[str(request.user_id)]
        yield from _section(
            f"A recommender's list, filtered for {user.user_id}",
            Text.assemble("Tagged ", tag_text(user.tag), f". {user.reason}"),
            *self._before_and_after(request),
            self._share_removed(),
        )
        yield from _section("Tags against the simulation's truth", *self._against_truth())

    def _tees(self) -> Iterator[RenderableType]:
        tees = [self._items[WOMENS_TEE], self._items[MENS_TEE]]
        rows = table("Item", "Title", "Women", "Men", "Score", "Tag", numbers=(2, 3, 4))
        for tee in tees:
            counts = (f"{tee.female_buyers:,}", f"{tee.male_buyers:,}", f"{tee.score:+.2f}")
            rows.add_row(tee.item_id, tee.title, *counts, tag_text(tee.tag))
        yield rows
        for tee in tees:
            yield Text(tee.reason, "dim")

    def _before_and_after(self, request: Recommendation) -> Iterator[RenderableType]:
        answer = self._answers[_EXAMPLE]
        removed = {each.item_id: each.reason for each in answer.removed}
        rows = table("Before", "", "Tag", "Decided by", "After")
        for rank, item_id in enumerate(map(str, request.items), 1):
            item = self._items[item_id]
            after = (
                Text("removed", "red")
                if item_id in removed
                else f"{answer.items.index(item_id) + 1}. {item_id}"
            )
            rows.add_row(f"{rank}. {item_id}", item.title, tag_text(item.tag), item.source, after)
        yield rows
        for why in dict.fromkeys(removed.values()):
            yield Text(f"Why removed: {why}", "dim")

    def _share_removed(self) -> Text:
        answers = [each for each in self._answers.values() if each.request_id != _EXAMPLE]
        removed = sum(len(each.removed) for each in answers)
        offered = sum(
            len(each.items) + len(each.removed) * (each.mode == "drop") for each in answers
        )
        return Text.assemble(
            f"Over all {len(answers):,} requests, the filter removed ",
            (f"{removed / offered:.1%}", "bold"),
            f" of {offered:,} recommended items.",
        )

    def _against_truth(self) -> Iterator[RenderableType]:
        found: Counter[tuple[str, str]] = Counter(
            (p.audience, self._items[i].tag) for i, p in self._shop.products.items()
        )
        rows = table("Items truly for", "Tagged female", "male", "neutral", numbers=(1, 2, 3))
        for truth, whom in ((FEMALE, "women"), (MALE, "men"), (NEUTRAL, "anyone")):
            row = [
                Text(str(found[truth, tag]), "bold" if tag == truth else "")
                for tag in (FEMALE, MALE, NEUTRAL)
            ]
            rows.add_row(whom, *row)
        yield rows
        gendered = [tag for tag in self._items.values() if tag.tag != NEUTRAL]
        counted = sum(tag.source in ("buyers", "viewers") for tag in gendered)
        yield f"{counted} of the {len(gendered)} gendered tags rest on buyers or viewers alone."


def _section(heading: str, *parts: RenderableType) -> Iterator[RenderableType]:
    yield Text(f"\n{heading}", "bold")
    for part in parts:
        yield Padding(part, (0, 0, 0, 2), expand=False)
