import gzip
import json

import pytest

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.files import read_files
from aislewise.schemas.formats.pakdd import read_rows
from aislewise.schemas.settings import Settings

# Made up, in the competition's form. The start time goes backwards at s4.
SESSIONS = """\
s1,2020-01-01 10:00:00,2020-01-01 10:00:10,A1/B1/C1/D1/;A1/B1/C1/D2/;A2/D3/
s2,2020-01-02 10:00:00,2020-01-02 10:00:05,A1/B1/C1/D1/
s3,2020-01-03 10:00:00,2020-01-03 10:00:05,D4/
s4,2020-01-01 10:00:07,2020-01-01 10:00:09,A2/B2/C2/D5/
s5,2020-01-05 10:00:00,2020-01-05 10:00:09,A2/B2/C2/D5/
"""
LABELS = "male\nfemale\nmale\nfemale\nmale\n"
TEN = 1_577_872_800_000


def write(folder, sessions=SESSIONS, labels=LABELS):
    paths = folder / "trainingData.csv", folder / "trainingLabels.csv"
    for path, text in zip(paths, (sessions, labels), strict=True):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return paths


def events(*paths):
    batches = read_files(paths, "pakdd", Settings())
    return [json.loads(value) for batch in batches for value in batch.values]


def test_views_come_in_time_order_and_a_new_visitor_starts_where_time_goes_back(tmp_path):
    views = events(write(tmp_path)[0])
    assert [(v["anonymous_id"], v["item_id"], v["category"], v["ts"] - TEN) for v in views[:4]] == [
        ("visitor-s1", "D1", "A1/B1/C1", 0),
        ("visitor-s1", "D2", "A1/B1/C1", 5_000),
        ("visitor-s4", "D5", "A2/B2/C2", 7_000),
        ("visitor-s1", "D3", "A2", 10_000),
    ]
    assert [view["session_id"] for view in views[4:]] == ["s2", "s3", "s5"]
    assert "male" not in json.dumps(views)


def test_users_declare_their_majority_and_a_tie_declares_nothing(tmp_path):
    sessions, labels = write(tmp_path)
    found = events(tmp_path)
    users = [(e["user_id"], e["gender"]) for e in found if e["type"] == "user"]
    assert users == [("visitor-s1", "male")]
    assert found == events(sessions, labels) == events(labels, sessions)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",A1", ',"A1', 1).replace("D3/", 'D3/"').replace(",", ";"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", ",,\n\n").replace(",", ", ").replace("male", "MALE"),
        lambda text: ("gender\n" if text is LABELS else "id,start,end,products\n") + text,
    ],
)
def test_files_as_people_save_them_read_the_same(tmp_path, save):
    expected = events(*write(tmp_path))
    assert events(*write(tmp_path, save(SESSIONS), save(LABELS))) == expected


@pytest.mark.parametrize(
    ("sessions", "labels", "cause"),
    [
        (SESSIONS, LABELS + "male", "6 labels for 5 sessions"),
        (SESSIONS, LABELS.replace("female", "?"), "line 2: a label is male or female"),
        (SESSIONS, "?" + LABELS[4:], "4 labels for 5 sessions"),
        (SESSIONS.replace("-01-02 10:00:00", "/1/2"), LABELS, "line 2: The time '2020/1/2'"),
        (SESSIONS.replace("02 10:00:05", "01 10:00:05"), LABELS, "line 2: .* ends before"),
        (SESSIONS.replace(",D4/", ""), LABELS, "line 3: A session has four cells"),
        (SESSIONS.replace(",", " "), LABELS, "line 1: A session has four cells"),
        (SESSIONS.replace("2020-01-01 10:00:00", "43831.4"), LABELS, "line 1: The time '43831.4'"),
        (SESSIONS.replace("D4/", "/;"), LABELS, "line 3: The session has no views"),
        (SESSIONS.replace("s5", "s1"), LABELS, "'s1' has 2 rows"),
        (SESSIONS.encode("utf-16"), LABELS, "not CSV in UTF-8"),
        ("\n", LABELS, "has no rows"),
        (SESSIONS, SESSIONS, "one file of sessions and at most one of labels, not 2 and 0"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, sessions, labels, cause):
    with pytest.raises(AislewiseError, match=cause):
        read_rows(write(tmp_path, sessions, labels))
