"""`aislewise conflicts`: items whose catalogue field, words and buyers disagree."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from msgspec import json as msgspec_json
from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text
from typer import Context, Option

from aislewise.cli import options
from aislewise.cli.explain.findings import as_of_now
from aislewise.cli.terminal import plain, show, show_json, table, tag_text
from aislewise.models.item_tag import item_tag
from aislewise.models.model import ShopModel, load_models
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.keys import ITEM, make_key, split_key
from aislewise.schemas.outputs import Evidence, ItemTag
from aislewise.schemas.settings import Settings, load_settings
from aislewise.schemas.state import Listing
from aislewise.schemas.tags import DEFAULT_CLIENT
from aislewise.streams.embedded import Runner
from aislewise.streams.stage import entries_of
from aislewise.streams.stages.tagging import LISTING, decode_item, decode_listing
from aislewise.web.catalogue import busiest_first

Limit = Annotated[int | None, Option("--limit", min=1, help="Show only so many.")]


def command(
    context: Context,
    state: options.RunState = None,
    broker: options.Broker = options.DEFAULT_BROKER,
    client: options.Client = DEFAULT_CLIENT,
    model: options.Model = None,
    limit: Limit = None,
    json: options.Json = False,
    config: options.Config = None,
) -> None:
    """List the items for which one source names the other gender than the tag, busiest first."""
    settings = load_settings(config)
    if folder := options.chosen_state(context, state):
        tags = list(_in_folder(folder, client, settings, load_models(model) if model else {}))
    else:
        tags = _published(broker, client, settings)
    if not tags:
        raise AislewiseError(f"The client {client!r} has no items. --client names another.")
    conflicts = sorted((tag for tag in tags if tag.disagreeing), key=busiest_first)
    if json:
        for tag in conflicts[:limit]:
            show_json(tag)
    else:
        heading = f"Sources disagree on {len(conflicts):,} of {len(tags):,} items."
        show([heading, *(part for tag in conflicts[:limit] for part in _render(tag))])


def _in_folder(
    folder: Path, client_id: str, settings: Settings, models: Mapping[str, ShopModel]
) -> Iterator[ItemTag]:
    with Runner(settings, folder, models, read_only=True) as runner:
        shop, items = runner.context.shop(client_id), runner.tables["items"]
        for key, value in entries_of(items, shop.key_prefix[ITEM]):
            if not key.startswith(shop.key_prefix[ITEM]):
                return
            _, _, item_id, *suffix = split_key(key)
            if not suffix:
                listed = items.get_many([key + LISTING])[0] if shop.model else None
                listing = decode_listing(listed) if listed else Listing()
                state = as_of_now(shop, item_id, decode_item(value), listing)
                yield item_tag(client_id, item_id, state, shop.rule)


def _published(broker: str, client_id: str, settings: Settings) -> list[ItemTag]:
    from aislewise.streams.kafka.follower import read_to_end
    from aislewise.streams.kafka.topics import Topics

    prefix, latest = make_key(client_id, ITEM, ""), {}
    for _, records in read_to_end(broker, settings, [Topics(settings).outputs["item-tags"]]):
        latest.update({r.key: r.value for r in records if r.key and r.key.startswith(prefix)})
    return [msgspec_json.decode(value, type=ItemTag) for value in latest.values() if value]


def _render(tag: ItemTag) -> Iterator[RenderableType]:
    buyers, viewers = tag.male_buyers + tag.female_buyers, tag.male_viewers + tag.female_viewers
    name = plain(f"{tag.item_id} {tag.title or ''}".strip(), "bold")
    yield Text.assemble("\n", name, (f" (buyers {buyers:,}, viewers {viewers:,})", "dim"))
    rows = table("", "", "", "")
    rows.show_header = False
    for rank, piece in enumerate(
        [Evidence(tag.source, tag.tag, tag.reason), *(tag.disagreeing or ())]
    ):
        rows.add_row(
            "but" if rank else "tag", tag_text(piece.tag), piece.source, plain(piece.reason)
        )
    yield Padding(rows, (0, 0, 0, 2), expand=False)
