import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aislewise.models.names import built_in
from aislewise.models.names.odds import name_tag, p_male
from aislewise.models.names.table import load_names
from aislewise.schemas.errors import AislewiseError

NAMES = {
    "male": "John| JOHN |José Luis|Jose\u0301 Luis|Jürgen|Søren|Łukasz|Jean-Pierre|Jean Pierre|Иван"
    "|John Smith|Peter Mary|Smith, John|John Smith, Jr.|Dr. Peter|J. Edgar Hoover|Eric A|Mr Kim"
    "|Robert (Bob)|Karl-Mohammed|José María",
    "female": "Mary|Zoë|Anne-Marie|Mary Ann|María José|Mary Thomas|Thomas, Mary|Mrs John Smith"
    "|Ольга|Françoise|Sarah-Xqzv",
    None: "| |J|J.|J. Thomas|Jordan|Kim|Andrea|Jean|Kim Thomas|Xqzv|John & Mary|John and Mary|Mr"
    "|Mr. Mrs. Smith|Mx Peter|Guest|Test User|admin|null|N/A|john@example.com|user123|Peter Ltd|林"
    "|Peter-Susan",
}


def tag_of(names, name, year=None):
    return name_tag(p_male(names.odds(name), year), 0.9)


@pytest.mark.parametrize("tag", NAMES)
def test_built_in_names(tag):
    names = NAMES[tag].split("|")
    assert {name: tag_of(load_names(()), name) for name in names} == dict.fromkeys(names, tag)


@pytest.fixture
def ssa(tmp_path):
    """Invented counts in the SSA's form."""
    (tmp_path / "yob1940.txt").write_text("Ashley,M,50\r\nMaryjo,F,900\r\nZorb,M,2\r\n")
    (tmp_path / "yob2000.txt").write_text("Ashley,F,9000\nAshley,M,40\nAndrea,F,800\n\n")
    (tmp_path / "NationalReadMe.pdf").write_bytes(b"%PDF")
    return tmp_path


def test_the_birth_year_is_used(ssa):
    names = load_names((str(ssa),))
    years = (1935, 1940, 1970, 2000, 2012, None, 0)
    assert [tag_of(names, "Ashley", year) for year in years] == (
        ["male", "male", None, "female", "female", "female", "female"]
    )


def test_a_table_is_exact_for_its_own_years(tmp_path):
    (tmp_path / "yob1959.txt").write_text("Quill,M,500\n")
    (tmp_path / "yob1965.txt").write_text("Quill,F,500\n")
    odds = load_names((str(tmp_path),)).odds("Quill")
    assert [p_male(odds, year) for year in (1959, 1965)] == [0.99, 0.01]


def test_a_shops_tables_come_before_the_built_in_one(ssa):
    own = ssa / "own.csv"
    own.write_text("name,gender\nAndrea,M\nJohn,unisex\n")
    years = (str(ssa), str(ssa / "yob1940.txt"))
    assert tag_of(load_names(years), "Andrea") == "female"
    assert tag_of(load_names(years), "Zorb") is None
    names = load_names((*years, str(own)))
    assert [tag_of(names, name) for name in ("Andrea", "John", "Peter", "Mary-Jo")] == (
        ["male", None, "male", "female"]
    )


@pytest.mark.parametrize(
    "text",
    [
        "name,gender\nZörb,male\nQuill,F\n",
        "\ufeffFirst Name;Sex;Count\r\nZörb;M;1.200\r\nZörb;F;30\r\nQuill;F;40\r\n",
        'name,male,female\nZörb,"1,200",30\nQuill,,40\n',
        "name\tp_male\nZörb\t0,9\nQuill\t2E-1%\n",
        "name,sex,year,n\nZörb,M,1980,50\nQuill,F,1980,50\n",
    ],
)
def test_the_forms_of_a_shops_own_table(tmp_path, text):
    (tmp_path / "own.csv").write_text(text, encoding="utf-8")
    names = load_names((str(tmp_path / "own.csv"),))
    assert (tag_of(names, "ZORB"), tag_of(names, "Quill")) == ("male", "female")


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("yob1980.txt", "Mary,F,7\nJohn,M\n", "line 2: expected"),
        ("own.csv", "name,colour\nMary,red\n", "needs a header"),
        ("yob1980.txt", "", "no names"),
        ("own.csv", "name,gender\n,F\n", "no names"),
        ("own.csv", "name,p_male\nMary,95\n", "line 2: p_male is '95'"),
        ("own.csv", "name,sex,count\nMary,F,-3\n", "line 2: the count '-3'"),
    ],
)
def test_a_bad_table_is_named_with_its_fault(tmp_path, file, text, cause):
    (tmp_path / file).write_text(text)
    with pytest.raises(AislewiseError, match=f"{file}.*{cause}"):
        load_names((str(tmp_path / file),))


def test_a_missing_table_is_an_error(tmp_path):
    with pytest.raises(AislewiseError, match="Can't find"):
        load_names((str(tmp_path / "absent.csv"),))
    with pytest.raises(AislewiseError, match="no yobYYYY"):
        load_names((str(tmp_path),))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(), st.none() | st.integers(0, 9999))
def test_any_text_gives_a_percentage_or_nothing(text, year):
    chance = p_male(load_names(()).odds(text), year)
    assert chance is None or 0.01 <= chance <= 0.99


def test_workers_that_start_together_mend_a_damaged_cache(tmp_path, monkeypatch):
    script = (
        "import sys; from aislewise.models.names.table import load_names\n"
        "print(load_names(()).odds('John'), 'pandas' in sys.modules)"
    )
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cached = built_in.cache_path()
    cached.parent.mkdir()
    cached.write_bytes(b"cut short")
    command = [sys.executable, "-c", script]
    workers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [worker.communicate()[0] for worker in workers] == ["(99,) False\n"] * 2
    assert os.listdir(cached.parent) == [cached.name]
    assert cached.stat().st_size == 8 * built_in.SLOTS


def test_names_work_with_nowhere_to_write(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    built_in._table.cache_clear()
    assert tag_of(load_names(()), "John") == "male"
