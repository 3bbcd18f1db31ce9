import json
import subprocess
import sys
from hashlib import sha256

import pytest

from aislewise.models.leans import Leans
from aislewise.models.model import (
    Inferred,
    ShopModel,
    decode_models,
    encode_models,
    load_models,
    save_models,
)
from aislewise.models.preference import Weights
from aislewise.schemas.errors import AislewiseError

MODEL = ShopModel(
    inferred={"tee": Inferred("male", 18, 2)},
    leans=Leans({"beard": 0.5, "#7": 0.25}),
    weights=Weights(0.1, 5.0),
)
FILE = encode_models({"shop": MODEL})


def test_a_saved_model_reads_items_as_it_did(tmp_path):
    path = tmp_path / "new" / "model"
    save_models({"shop": MODEL}, path)
    loaded = load_models(path)["shop"]
    assert loaded.digest == MODEL.digest != ShopModel().digest
    assert loaded.read_item("7", "BEARD oil", "", "").lean == 0.75
    assert "18 of its 20 buyers are men" in loaded.read_item("tee", "", "", "").inferred.reason
    assert list(loaded.inferred_items()) == ["tee"]
    assert list(path.parent.iterdir()) == [path]


def test_a_checkout_with_windows_line_ends_is_the_same_model():
    assert decode_models(FILE.replace(b"\n", b"\r\n")) == {"shop": MODEL}


def test_any_cut_or_changed_byte_is_refused():
    for at in range(len(FILE) - 1):
        for damaged in (FILE[:at], FILE[:at] + bytes([FILE[at] ^ 0x81]) + FILE[at + 1 :]):
            with pytest.raises(AislewiseError):
                decode_models(damaged)


def test_a_newer_format_is_named_as_such():
    with pytest.raises(AislewiseError, match="newer"):
        decode_models(FILE.replace(b'"version":1', b'"version":2'))


def test_a_right_checksum_does_not_excuse_wrong_contents():
    body = b'{"shop":{"weights":{"bias":0,"damping":-9}}}'
    header = {"format": "aislewise-model", "version": 1, "sha256": sha256(body).hexdigest()}
    with pytest.raises(AislewiseError, match="damping"):
        decode_models(json.dumps(header).encode() + b"\n" + body)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(AislewiseError, match="nowhere"):
        load_models(tmp_path / "nowhere")


def test_a_failed_write_leaves_the_old_model(tmp_path):
    path = tmp_path / "model"
    save_models({"shop": MODEL}, path)
    with pytest.raises(TypeError):
        save_models({"shop": object()}, path)
    assert load_models(path) == {"shop": MODEL}
    assert list(tmp_path.iterdir()) == [path]


def test_serving_a_model_needs_no_numerical_library():
    script = "import sys, aislewise.models.model; print({'numpy', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
