import json

import pytest
from typer import Exit

from aislewise.cli.file_report import FileReport
from aislewise.cli.validate import command
from aislewise.schemas.formats.files import read_files
from aislewise.schemas.settings import Settings
from tests.formats.small_shop import jsonl, write

FILES = {
    "users.csv": "user_id,gender,first_name\n1,F,\n2,,Robert\n3,non-binary,Anna\n4,M,\n5,M,\n",
    "events.csv": "ts,event,user_id,visitor_id,sku,title\n"
    + "".join(f"2025-03-0{user},purchase,{user},,tee-s,\n" for user in range(1, 5))
    + "2025-03-09,purchase,,b,cap,Cap\n2025-03-09,cart,1,,cap,\n"
    + "monday,view,1,,cap,\n\x1b[2Jsoon,view,1,,cap,\n2025-03-09,view,1,,,\n",
    "more.jsonl": jsonl(
        [
            {"type": "item", "item_id": "tee", "variant_ids": ["tee-s"]},
            {"type": "user", "user_id": 4, "consent": False},
            {"type": "view", "user_id": 4, "item_id": "tee"},
        ]
    ),
}


def test_the_report(tmp_path, capsys):
    with pytest.raises(Exit):
        command(write(FILES, tmp_path))
    text = capsys.readouterr().out
    for line in [
        "6 user, 5 purchase, 1 view, 1 item",
        "Skipped     1 cart",
        "2025-03-01T00:00:00Z to 2025-03-09T00:00:00Z",
        "4, 50.0% with a known gender (1 female, 1 male)",
        "lacks 1 of the 3 items viewed or bought, such as cap",
        "2 like this: The time 'monday' can't be read.",
        "events.csv line 9:",
        "1 like this: The view has no item_id.",
    ]:
        assert line in text
    assert "\x1b" not in text


def test_sound_files_as_json(tmp_path, capsys):
    command(write(FILES, tmp_path)[:1], as_json=True)
    report = json.loads(capsys.readouterr().out)
    assert (report["events"], report["faults"]) == ({"user": 5}, [])


def test_a_run_prints_no_escape_code_from_its_input(tmp_path):
    paths = write({"a.csv": "event,user_id,sku\n\x1b[2Jcart,1,cap\n"}, tmp_path)
    report = FileReport()
    list(report.watch(read_files(paths, None, Settings()), paths))
    assert "Skipped       1 \\u001b[2Jcart" in report.text("", {})
