"""Opening files, and splitting JSON into records."""

import gzip
import json
import os

import pytest

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats import source
from aislewise.schemas.formats.files import read_files
from aislewise.schemas.settings import Settings
from tests.formats.reading import collected, read

USERS = [{"type": "user", "user_id": number, "first_name": "Zoë ]}"} for number in range(3)]
LINES = [json.dumps(user, ensure_ascii=False) for user in USERS]
LAYOUTS = {
    "lines": ("\ufeff" + "\r\n\r\n".join(LINES), [1, 3, 5]),
    "list": (f"[{','.join(LINES)}]", [1, 1, 1]),
    "indented list": (json.dumps(USERS, indent=1), [2, 7, 12]),
    "indented objects": ("\n".join(json.dumps(user, indent=1) for user in USERS), [1, 6, 11]),
    "pages": (
        f'{{"data": [{LINES[0]}], "next": [2]}}\n{{"data": [{LINES[1]},{LINES[2]}]}}',
        [1, 2, 2],
    ),
}


@pytest.mark.parametrize("head", [100_000, 70], ids=["one block", "many blocks"])
@pytest.mark.parametrize(("text", "lines"), LAYOUTS.values(), ids=LAYOUTS)
def test_layouts_of_json(text, lines, head, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_HEAD_BYTES", head)
    found = read(tmp_path, gzip.compress(text.encode()), "export")
    assert (found.events, found.lines) == (USERS, lines)


@pytest.mark.parametrize(
    "first", ["{", "[", "[]", '{"data": [', "[1, 2]", '[{"a": 1}]', "oops", '{"type": "us']
)
def test_a_bad_first_line_spoils_no_other(first, tmp_path):
    (tmp_path / "a.jsonl").write_text("\n".join([first, *LINES]), "utf-8")
    batches = read_files([tmp_path / "a.jsonl"], None, Settings())
    assert [value.decode() for batch in batches for value in batch.values] == [first, *LINES]


def test_a_list_of_plain_objects_is_a_table(tmp_path):
    found = read(tmp_path, '[{"id": 1, "title": "Tee"}, {"id": 2, "gender": "Men"}]', "a.json")
    assert [event["item_id"] for event in found.of("item")] == [1, 2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(USERS, indent=1)[:-30], "not valid JSON from line 12"),
        (json.dumps(USERS)[:-1], "not closed"),
        (gzip.compress("\n".join(LINES).encode())[:-12], "damaged gzip"),
        (LINES[0].encode("utf-16"), "UTF-16"),
    ],
)
def test_a_damaged_file_is_refused(content, cause, tmp_path):
    with pytest.raises(AislewiseError, match=cause):
        read(tmp_path, content, "a.json")


def test_nothing_is_read_before_every_file_is_understood(tmp_path):
    (tmp_path / "good.jsonl").write_text(LINES[0], "utf-8")
    (tmp_path / "odd.csv").write_text("a,b\n1,2")
    for name, format, cause in [
        ("gone.csv", None, "No such file"),
        ("odd.csv", None, "Can't tell"),
        ("good.jsonl", "segmnet", "The formats are"),
    ]:
        with pytest.raises(AislewiseError, match=cause):
            next(read_files([tmp_path / "good.jsonl", tmp_path / name], format, Settings()))


def test_large_files_come_in_batches_and_an_endless_line_is_cut(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(
        f"{LINES[0]}\n" * 100_000 + "x" * 5 * source.RECORD_BYTES + f"\n{LINES[1]}", "utf-8"
    )
    batches = list(read_files([path], None, Settings()))
    assert max(sum(map(len, batch.values)) for batch in batches) <= 3 * source.RECORD_BYTES
    assert [line for batch in batches for line in batch.positions] == list(range(1, 100_003))
    assert sum(batch.bytes_read for batch in batches) == path.stat().st_size


def test_events_from_a_pipe_do_not_wait_for_more(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(tmp_path / "pipe", "r+b", buffering=0) as pipe:
        batches = read_files([tmp_path / "pipe"], None, Settings())
        for line, user in zip(LINES, USERS, strict=True):
            pipe.write(f"{line}\n".encode())
            assert collected([next(batches)]).events == [user]
        batches.close()
