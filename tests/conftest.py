import os
import shutil
import uuid
from collections import Counter

import hypothesis
import pytest

from tests.broker import Broker, has_java

# By marker: what its tests need, and whether that is here.
NEEDS = {
    "kafka": ("Java and Maven", has_java()),
    "browser": ("chromium", bool(shutil.which("chromium"))),
}
_left_out = {marker: Counter() for marker in NEEDS}

hypothesis.settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("repeatable")

# A developer's own settings could point a test at their cluster.
for variable in [name for name in os.environ if name.startswith("AISLEWISE_")]:
    del os.environ[variable]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "kafka_broker" in getattr(item, "fixturenames", ()):
            item.add_marker("kafka")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for marker, (tools, present) in NEEDS.items():
        if not present and item.get_closest_marker(marker):
            if os.environ.get("CI"):
                pytest.fail(f"CI runs every test, and this one needs {tools}.", pytrace=False)
            _left_out[marker][item.location[0]] += 1
            pytest.skip(f"needs {tools}")


def pytest_terminal_summary(terminalreporter):
    for marker, files in _left_out.items():
        if files:
            terminalreporter.section(f"{files.total()} {marker} tests were left out", yellow=True)
            terminalreporter.line(f"They need {NEEDS[marker][0]} on the PATH.")
            for file, count in sorted(files.items()):
                terminalreporter.line(f"  {file}: {count}")


@pytest.fixture(scope="session")
def kafka_broker():
    """One broker for the whole suite. Tests keep apart by their `topic_prefix`."""
    with Broker() as broker:
        yield broker


@pytest.fixture
def topic_prefix():
    return f"test-{uuid.uuid4().hex[:8]}."
