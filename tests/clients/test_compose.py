"""No Docker engine is needed: these read the files."""

import tomllib
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert {port.partition(":")[0] for port in ports} == {"127.0.0.1"}


def test_each_worker_has_a_volume_of_its_own():
    first, second = (SERVICES[name]["volumes"] for name in ("worker-1", "worker-2"))
    assert first != second


def test_the_image_gets_every_folder_of_the_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    admitted = (ROOT / ".dockerignore").read_text().split()
    for folder in project["tool"]["setuptools"]["package-dir"].values():
        assert f"!{folder}" in admitted
