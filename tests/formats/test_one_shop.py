"""One shop gives the same counts and tags, whichever format it is written in."""

import pytest

from tests.formats.reading import run, settings_from
from tests.formats.small_shop import EXPECTED, MAPPING, WRITERS, Shop, outcome, write


@pytest.mark.parametrize("step", [1, -1], ids=["in order", "files reversed"])
@pytest.mark.parametrize("writer", WRITERS)
def test_from_files_with_no_format_given(writer, step, tmp_path):
    paths = write(writer(Shop()), tmp_path)
    tags, balance, dead = run(paths[::step], settings_from(tmp_path, MAPPING))
    assert not dead
    assert outcome(tags) == EXPECTED
    assert [(own["male_users"], own["female_users"]) for own in balance] == [(30, 30)]
