"""`aislewise explain`: why an item or a visitor has its tag."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Final

from msgspec import Struct, to_builtins
from rich.console import RenderableType
from rich.text import Text
from typer import Argument, Context

from aislewise.cli import options
from aislewise.cli.explain.findings import Finding, as_of_now, item_findings, user_findings
from aislewise.cli.explain.stored import Stored, in_folder, in_kafka
from aislewise.cli.terminal import plain, show, show_json, table, tag_text
from aislewise.models.item_tag import item_tag
from aislewise.models.model import load_models
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.keys import ANONYMOUS, ITEM, USER, make_key
from aislewise.schemas.outputs import ItemTag, UserTag
from aislewise.schemas.settings import load_settings
from aislewise.schemas.state import ItemState, Listing
from aislewise.schemas.tags import DEFAULT_CLIENT
from aislewise.streams.stages.shopper import decode_shopper, preference_of, user_tag
from aislewise.streams.stages.tagging import LISTING, decode_item, decode_listing

_NOT_IN_IDS: Final = re.compile("[\x00-\x1f\ud800-\udfff]")
_KINDS: Final = {"item": ITEM, "user": USER, "anonymous": ANONYMOUS}


class Kind(StrEnum):
    item = "item"
    user = "user"
    anonymous = "anonymous"


class Explanation(Struct):
    tag: ItemTag | UserTag
    evidence: list[Finding]
    notes: list[str]


def command(
    context: Context,
    kind: Annotated[Kind, Argument(help="What the id is of.")],
    id: Annotated[str, Argument(help="Its id.")],
    state: options.RunState = None,
    broker: options.Broker = options.DEFAULT_BROKER,
    client: options.Client = DEFAULT_CLIENT,
    model: options.Model = None,
    json: options.Json = False,
    config: options.Config = None,
) -> None:
    """Show each piece of evidence for a tag, in order of rank, and which one decided.

    Give it the --config that the stream ran with. It changes nothing.
    """
    if _NOT_IN_IDS.search(id + client):
        raise AislewiseError("An id is UTF-8 text with no control characters.")
    settings, models = load_settings(config), load_models(model) if model else {}
    folder = options.chosen_state(context, state)
    with (
        in_folder(folder, client, settings, models)
        if folder
        else in_kafka(broker, client, settings, models)
    ) as stored:
        found = _item(stored, id) if kind == Kind.item else _visitor(stored, _KINDS[kind], id)
    if found is None:
        raise AislewiseError(f"The client {client!r} has no {kind} with the id {id!r}.")
    if json:
        show_json(to_builtins(found.tag) | {"evidence": found.evidence, "notes": found.notes})
    else:
        show(_render(found, id))


def _item(stored: Stored, item_id: str) -> Explanation | None:
    shop, notes = stored.shop, []
    product = shop.shelf.products.get(item_id)
    if product and shop.shelf.deciding_entry(item_id) is shop.shelf.entry(item_id):
        notes.append(f"{item_id} is a variant of {product}, and takes that product's tag.")
        item_id = product
    key = make_key(shop.client_id, ITEM, item_id)
    record, listed = stored.get("items", [key, key + LISTING])
    if record is None and not notes:
        return None
    listing = decode_listing(listed) if listed else Listing()
    state = as_of_now(shop, item_id, decode_item(record) if record else ItemState(), listing)
    tag = item_tag(shop.client_id, item_id, state, shop.rule)
    if record and (tag.tag, tag.source) != (state.tag, state.source):
        notes.append(
            f"The published tag is {state.tag}, from {state.source}. Either the stream runs with "
            "other settings or another model, or it has yet to look at this item again."
        )
    if tag.children:
        notes.append("It is for children, so the filter never removes it.")
    return Explanation(tag, item_findings(shop, state, listing), notes)


def _visitor(stored: Stored, kind: str, visitor_id: str) -> Explanation | None:
    shop, notes = stored.shop, []
    record = stored.get("shoppers", [make_key(shop.client_id, kind, visitor_id)])[0]
    if record is None:
        return None
    shopper = decode_shopper(record)
    if shopper.behaviour.lean_items and not shop.model:
        notes.append("The stream ran with a model. Without that --model, this may not be its tag.")
    tag = user_tag(shop.client_id, kind, visitor_id, preference_of(shopper, shop))
    return Explanation(tag, user_findings(shop, shopper), notes)


def _render(found: Explanation, asked_id: str) -> Iterator[RenderableType]:
    tag = found.tag
    if isinstance(tag, ItemTag):
        name, figure = f"{tag.item_id} {tag.title or ''}".strip(), f"score {tag.score:+.2f}"
    else:
        name, figure = asked_id, f"p_male {tag.p_male:.2f}"
    yield Text.assemble(plain(name, "bold"), ": ", tag_text(tag.tag), f" ({figure})")
    yield plain(tag.reason)
    rows = table("Source", "Says", "", "Why")
    for each in found.evidence:
        rows.add_row(
            each.source,
            tag_text(each.tag) if each.tag else "-",
            "decides" if each.decided else "",
            plain(each.reason),
            style=None if each.tag or each.decided else "dim",
        )
    yield from ("", rows)
    for note in found.notes:
        yield from ("", plain(note))
