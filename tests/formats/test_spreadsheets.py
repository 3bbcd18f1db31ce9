import csv

import msgspec

from aislewise.schemas.outputs import ItemTag
from aislewise.streams.spreadsheets import write_csv, write_merchant_feed


def tag(item_id, tag="neutral", source="none", client="default", **more):
    return ItemTag(client, item_id, tag, source, -0.5, 1, 2, 0, 0, False, "Why.", **more)


def written(folder, *tags):
    (folder / "item-tags.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(tags))
    return folder / "item-tags.jsonl"


def test_csv_holds_no_formula_and_keeps_ids(tmp_path):
    titles = ["=1+1", "+1", "-1", "@a", " =1", "\t1", "a;=1", "Zoë"]
    path = write_csv(written(tmp_path, tag("007"), *(tag("1", title=title) for title in titles)))
    with path.open(encoding="utf-8-sig", newline="") as file:
        first, *rest = csv.DictReader(file)
    assert (first["item_id"], first["score"], first["title"]) == ("007", "-0.5", "")
    assert [row["title"] for row in rest] == [*(f"'{title}" for title in titles[:6]), *titles[6:]]
    assert '"a;=1"' in path.read_text("utf-8")


def test_the_feed_gives_variants_their_products_gender(tmp_path):
    tags = [
        tag("tee-m", "male", "keywords", product_id="tee"),
        tag("tee", "female", "buyers", variant_ids=["tee-s"]),
        tag("tee-x", "male", "override", product_id="tee"),
        tag("bag", "neutral", "buyers", client="../north"),
        tag("new"),
    ]
    feeds = {path.name: path.read_text() for path in write_merchant_feed(written(tmp_path, *tags))}
    assert feeds == {
        "merchant-feed.tsv": "id\tgender\ntee\tfemale\ntee-m\tfemale\ntee-s\tfemale\ntee-x\tmale\n",
        "merchant-feed-..%2Fnorth.tsv": "id\tgender\nbag\tunisex\n",
    }
