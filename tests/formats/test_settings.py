"""Settings, as people type them."""

import pytest

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings import load_settings


@pytest.mark.parametrize("typed", ["en,de", "en, de", "en,de,"])
def test_a_list_in_a_variable(typed):
    settings = load_settings(environ={"AISLEWISE_KEYWORD_LANGUAGES": typed})
    assert settings.defaults.keyword_languages == ("en", "de")


def test_a_variable_beats_the_top_level_but_not_a_client(tmp_path):
    (config := tmp_path / "a.toml").write_text(
        "threshold = 0.7\n[clients.own]\nthreshold = 0.8\n[clients.other]\nholdout = 0.1"
    )
    settings = load_settings(config, {"AISLEWISE_THRESHOLD": "0.5"})
    assert [settings.shop(name).threshold for name in ("own", "other", "any")] == [0.8, 0.5, 0.5]


def test_a_misspelt_key_is_named(tmp_path):
    (config := tmp_path / "a.toml").write_text("[input]\nformated_ids = 'text'")
    with pytest.raises(AislewiseError, match=r"input.*formated_ids"):
        load_settings(config, {})
