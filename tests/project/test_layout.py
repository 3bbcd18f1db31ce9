import ast
import doctest
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = ["schemas", "models", "streams", "web", "cli"]
SOURCES = [path.relative_to(ROOT) for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]
RUNTIME_LIBRARIES = ("faust", "aiokafka", "rocksdict")


def imports_of(path):
    for node in ast.walk(ast.parse((ROOT / path).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    for path in SOURCES:
        rank = LAYERS.index(path.parts[0])
        forbidden = tuple(f"aislewise.{layer}." for layer in LAYERS[rank + 1 :])
        if rank < LAYERS.index("streams"):
            forbidden += RUNTIME_LIBRARIES
        assert not [name for name in imports_of(path) if name.startswith(forbidden)], path


def test_every_folder_is_packaged():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {".".join(("aislewise", *path.parent.parts)) for path in SOURCES}


@pytest.mark.parametrize("path", [p for p in SOURCES if ">>>" in (ROOT / p).read_text()], ids=str)
def test_doctests(path):
    name = ".".join(("aislewise", *path.with_suffix("").parts)).removesuffix(".__init__")
    failed, tried = doctest.testmod(import_module(name))
    assert (failed, tried > 0) == (0, True)


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"]])
def test_help_loads_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "aislewise.cli.main", *arguments]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in trace.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"faust", "sklearn", "scipy", "pandas"}
