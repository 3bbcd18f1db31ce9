"""CSV and TSV as people save them."""

import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.source import RECORD_BYTES
from aislewise.schemas.formats.table import read_table
from aislewise.schemas.formats.topics import read_again
from aislewise.schemas.times import parse_time
from tests.formats.reading import read, settings_from

CLEAN = 'user_id,item_id,quantity,title\nNan,007,1,"Tee, blue"\nNull,2053013552326770905,2,Étole\n'
SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace("Tee;", "Tee,"),
    "tabs": CLEAN.replace(",", "\t").replace("Tee\t", "Tee,"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace("user_id,item_id", " User ID ,ITEM-ID"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Orders, March 2025\nShop: main,,,\n\n" + CLEAN,
    "sep line": "sep=,\n" + CLEAN,
    "joined files": CLEAN + "\ufeff" + CLEAN.partition("\n")[0],
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "unquoted comma": CLEAN.replace('"', ""),
    "kept from a spreadsheet": CLEAN.replace("007", '="007"').replace(",205", ",'205"),
    "decimals": CLEAN.replace(",1,", ',"1,0",').replace(",2,", ",2.0,"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", [CLEAN, *SAVED.values()], ids=["clean", *SAVED])
def test_the_way_it_was_saved_changes_nothing_and_ids_stay_as_typed(content, tmp_path):
    found = read(tmp_path, content)
    assert not found.faults
    assert found.events == [
        {"type": "purchase", "user_id": "Nan", "item_id": "007", "quantity": 1},
        {"type": "item", "ts": 0, "item_id": "007", "title": "Tee, blue"},
        {"type": "purchase", "user_id": "Null", "item_id": "2053013552326770905", "quantity": 2},
        {"type": "item", "ts": 0, "item_id": "2053013552326770905", "title": "Étole"},
    ]


CELLS = st.text(st.sampled_from('ab0 ,;"\n\t|é'), max_size=6).map(str.strip)


@settings(max_examples=60)
@given(st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=6), st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_writes_comes_back(tmp_path_factory, rows, delimiter):
    text, header = io.StringIO(), ("id", "title", "gender")
    csv.writer(text, delimiter=delimiter).writerows([header, *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert list(read_table(path, header)) == [list(row) for row in rows if any(row)]


def test_a_stray_quote_swallows_no_rows(tmp_path):
    text = (
        'id,title,gender\n1,"Big tee,Men\n2,Cap,Men\n3,"Two\nlines",Women\n4,"Last,Men\n5,Hat,Men\n'
    )
    found = read(tmp_path, text)
    assert [item["gender"] for item in found.events] == ["Men", "Men", "Women", "Men", "Men"]
    assert found.lines == [2, 3, 4, 6, 7]


def test_spilled_cells_are_rejoined_only_where_that_is_evident(tmp_path):
    found = read(tmp_path, "id,title,gender,price\n1,Tie, Cufflinks,Men,9\n2,Cap,Men,12,50\n")
    assert found.events == [
        {"type": "item", "item_id": "1", "title": "Tie, Cufflinks", "gender": "Men"}
    ]
    assert [(fault.position, fault.record) for fault in found.faults] == [(3, b"2,Cap,Men,12,50")]


def test_a_faulty_row_is_kept_with_its_column_names(tmp_path):
    (fault,) = read(tmp_path, "user_id,sku,qty\n1,a,2\n1,2.05301E+18,1\n").faults
    assert (fault.position, "has rounded the id" in fault.reason) == (3, True)
    assert json.loads(fault.record) == {"user_id": "1", "sku": "2.05301E+18", "qty": "1"}


def user_ids(folder, ids, formatted_ids=None):
    config = f'[input]\nformatted_ids = "{formatted_ids}"' if formatted_ids else ""
    found = read(folder, "user_id;gender\n" + "".join(f"{one};F\n" for one in ids), config=config)
    return [event["user_id"] for event in found.events], found.faults


@pytest.mark.parametrize(
    "typed",
    [
        *("262.799", "262,799", "262 799", "262\u202f799", "262'799", "2,62,799"),
        *("262,799.00", "262.799,00", "262799.00"),
    ],
)
def test_an_id_that_may_be_a_formatted_number_needs_a_setting(typed, tmp_path):
    ids, (fault,) = user_ids(tmp_path, ["17", typed])
    assert (ids, fault.position) == (["17"], 3)
    assert "may be 262799" in fault.reason
    assert "formatted_ids" in fault.reason
    assert user_ids(tmp_path, ["17", typed], "numbers") == (["17", "262799"], [])
    assert user_ids(tmp_path, ["17", typed], "text") == (["17", typed], [])


@pytest.mark.parametrize(
    "ids", [["262.799", "302.758.75"], ["1.000", "1.10"], ["062.799"], ["A1.234"], ["1,234.567"]]
)
def test_ids_that_no_number_format_explains_stay_as_typed(ids, tmp_path):
    assert user_ids(tmp_path, ids) == (ids, [])


def test_resending_does_not_settle_a_doubt(tmp_path):
    _, (fault,) = user_ids(tmp_path, ["262.799"])
    assert not read_again(fault.record, "users", settings_from(tmp_path)).values


def test_a_number_without_its_quotes_does_not_spill_into_the_title(tmp_path):
    found = read(tmp_path, "id,title\n262,799,Tee\n5,Tee,blue\n")
    assert found.events == [{"type": "item", "item_id": "5", "title": "Tee,blue"}]
    assert "Put quotes" in found.faults[0].reason


CATALOGUE = "sku,title,price,category\n1,Tee,9,Tops\n2,Cap,5,Hats\n"


@pytest.mark.parametrize(
    "footer",
    [
        *("Total,,14,", "TOTAL:,,$14.00,", "Grand Total,,,2", ",Total,14,", "Total (2 items),,,"),
        *('Gesamtergebnis,,"1.014,00 €",', "Total général,,14 EUR,", "Sum,,#VALUE!,"),
    ],
)
def test_a_row_of_totals_is_skipped_and_counted(footer, tmp_path):
    found = read(tmp_path, CATALOGUE + footer)
    assert (found.events, found.faults) == (read(tmp_path, CATALOGUE).events, [])
    assert found.skipped == {"row of totals": 1}


def test_the_total_of_quantities_is_no_purchase(tmp_path):
    found = read(tmp_path, "user_id,sku,qty\n1.0,a,2\nTotal,,2\n")
    assert found.events[0]["user_id"] == "1"
    assert (found.lines, found.faults, found.skipped) == ([2], [], {"row of totals": 1})


@pytest.mark.parametrize(
    ("row", "item_id"),
    [
        *(("Total,Total Gym,99,", "Total"), ("TOTAL-90,,9,", "TOTAL-90")),
        *(("Blue tee,Tee,9,", "Blue tee"), ('="Total",,9,', "Total")),
        ('="Blue tee",,,', "Blue tee"),
    ],
)
def test_an_item_may_be_called_anything(row, item_id, tmp_path):
    assert read(tmp_path, CATALOGUE + row).events[-1]["item_id"] == item_id


@pytest.mark.parametrize(
    "text",
    [
        "user_id,sku,qty\nada,7,1\nSum,7,1",
        "user_id,consent\nada,1\nSum,0",
        "sku,title,price\n1,Tee,9\nTops Total,,9",
        "sku,title,price\n1,Tee,9\nExported on 10 March,,",
        "sku,category\n1,Tops\nExported on 10 March,",
    ],
)
def test_a_row_that_may_be_a_footer_is_neither_read_nor_dropped_in_silence(text, tmp_path):
    found = read(tmp_path, text)
    (fault,) = found.faults
    assert (found.lines, fault.position, "Delete it or" in fault.reason) == ([2], 3, True)


def test_ids_lose_their_point_only_if_the_whole_column_has_it(tmp_path):
    found = read(tmp_path, "user_id,sku,qty\n17.0,1.0,1\n18.0,1.10,1\n")
    assert [(e["user_id"], e["item_id"]) for e in found.events] == [("17", "1.0"), ("18", "1.10")]


def test_an_endless_line_is_one_fault(tmp_path):
    found = read(tmp_path, f"user_id,gender\n1,{'x' * 3 * RECORD_BYTES}\n2,F\n")
    assert (found.lines, [fault.position for fault in found.faults]) == ([3], [2])
    assert len(found.faults[0].record) <= RECORD_BYTES


def test_another_encoding_is_named_and_can_be_set(tmp_path):
    content = "user_id,first_name\n1,Zoë\n".encode("cp1252")
    assert "not UTF-8" in read(tmp_path, content).faults[0].reason
    found = read(tmp_path, content, config='[input]\nencoding = "cp1252"')
    assert found.events[0]["first_name"] == "Zoë"
    with pytest.raises(AislewiseError, match="UTF-16"):
        read(tmp_path, CLEAN.encode("utf-16"))
    assert read(tmp_path, CLEAN.encode("utf-16"), config='[input]\nencoding = "utf-16"').events


def dated(*dates):
    return "order_date,user_id,sku\n" + "".join(f'"{date}",1,a\n' for date in dates)


@pytest.mark.parametrize(
    "date",
    [
        *("2024-01-31 14:30:00 UTC", "2024-01-31T15:30:00+01:00", "2024-01-31 09:30:00 -0500"),
        *("31/01/2024 14:30", "1/31/24 2:30 PM", "31.01.2024, 14:30", "2024/1/31 14:30:00"),
        *("31 Jan 2024 14:30", "January 31, 2024 at 2:30 pm", "Wed, 31 Jan 2024 14:30:00 GMT"),
        *(
            "31-Jan-24 14:30",
            "20240131143000",
            "45322.604166667",
            "Wed Jan 31 2024 15:30:00 GMT+0100",
        ),
        *("1706711400", "1706711400000", "1706711400000000"),
    ],
)
def test_date_spellings(date, tmp_path):
    (event,) = read(tmp_path, dated(date)).events
    assert parse_time(event["ts"]) == parse_time("2024-01-31T14:30:00Z")


@pytest.mark.parametrize(
    ("date", "cause"),
    [
        ("1.70671E+12", "rounded"),
        ("31 Jan 2024 14:30 CST", "time zone"),
        ("Jan 2024", "can't be read"),
        ("30/02/2024", "can't be read"),
    ],
)
def test_a_date_is_never_made_up(date, cause, tmp_path):
    found = read(tmp_path, dated("2024-01-01", date))
    assert (found.lines, cause in found.faults[0].reason) == ([2], True)


def test_day_and_month_are_told_apart_by_a_date_far_down_the_file(tmp_path):
    found = read(tmp_path, dated(*["01/02/2024"] * 3000, "13/02/2024"))
    assert found.events[0]["ts"].startswith("2024-02-01")


def test_dates_that_nothing_tells_apart_need_a_setting(tmp_path):
    with pytest.raises(AislewiseError, match=r"Line 2.*01/02/2024.*date_order"):
        read(tmp_path, dated("01/02/2024"))
    found = read(tmp_path, dated("01/02/2024"), config='[input]\ndate_order = "month-first"')
    assert found.events[0]["ts"].startswith("2024-01-02")


def test_date_and_time_in_two_columns(tmp_path):
    (event,) = read(tmp_path, "date,time,user_id,sku,qty\n31.01.2024,14:30,1,a,1\n").events
    assert event["ts"] == "2024-01-31T14:30:00"
