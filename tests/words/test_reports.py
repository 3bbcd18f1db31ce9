import re

import pytest

from aislewise.cli.evaluate import names, titles, words
from aislewise.schemas.errors import AislewiseError


def row(output, name):
    return re.search(rf"^{name}  +(\d.*)", output, re.M)[1].split()


def test_titles_counts_a_tagged_unisex_item_as_wrong_and_skips_children(tmp_path, capsys):
    path = tmp_path / "catalog.csv"
    path.write_text(
        "id,gender,title\n1,Men,Men's tee\n2,Men,Plain tee\n3,Women,Dress, red\n"
        "4,Unisex,Women's cap\n5,Boys,Boys' tee\n6,,Mug\n"
    )
    titles.command(path, mistakes=5)
    output = capsys.readouterr().out
    assert row(output, "Titles alone") == ["4", "66.67%", "66.67%", "66.67%", "50.00%", "100.00%"]
    assert 'Labelled neutral: "Women\'s cap"' in output


def test_words_never_sees_the_labels_that_it_is_scored_on(tmp_path, capsys):
    path = tmp_path / "catalog.csv"
    lines = ["product_id,title,audience"]
    for number in range(200):
        is_henley = number % 4 < 2
        is_mens = is_henley != (number % 2 == 1)
        title = f"{'Henley' if is_henley else 'Ruched'} top {number}"
        lines.append(f"{number},{title},{'men' if is_mens else 'women'}")
    path.write_text("\n".join(lines))
    words.command(path)
    assert row(capsys.readouterr().out, "Learned words")[:3] == ["100", "100.00%", "0.00%"]


def test_names_uses_the_shops_tables_and_birth_years(tmp_path, capsys):
    (tmp_path / "yob1940.txt").write_text("Ashley,M,50\n")
    (tmp_path / "yob2000.txt").write_text("Ashley,F,5000\n")
    (tmp_path / "shop.toml").write_text('name_tables = ["."]')
    path = tmp_path / "names.csv"
    path.write_text(
        "first_name,gender,birth_year\nAshley,m,1940\nMary,f,\nJohn,f,\nXqzv,m,\nPeter,u,\n"
    )
    names.command(path, config=tmp_path / "shop.toml")
    assert row(capsys.readouterr().out, "All") == ["4", "75.00%", "33.33%"]


def test_a_catalogue_without_labels_is_refused(tmp_path):
    path = tmp_path / "catalog.csv"
    path.write_text("title,section\nTee,Men\n")
    with pytest.raises(AislewiseError, match=r"no column named gender.*It has: title, section"):
        titles.command(path)
    with pytest.raises(AislewiseError, match="No row"):
        titles.command(path, label="title")
