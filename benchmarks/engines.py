"""The programs under test, and how each is built and started."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.broker import BUILD, class_path

ROOT = Path(__file__).parent.parent
AISLEWISE = (sys.executable, "-m", "aislewise.cli.main")
QUIX_VERSION = "3.28.1"
_JAVA_PEER = ROOT / "benchmarks" / "peers" / "kafka_streams"


@dataclass(frozen=True)
class Engine:
    """`command` takes a broker, a prefix, a state folder and a commit interval in ms.

    A slow engine gets a `share` of the events, so that each takes a like time. `warm_ups` rounds
    go untimed.
    """

    name: str
    command: Callable[[str, str, Path, int], list]
    share: float = 1.0
    warm_ups: int = 1


def worker(*options):
    """The real worker, with default settings. Its prefix comes from the environment."""

    def command(broker, _prefix, state, _commit_ms):
        return [*AISLEWISE, "worker", "--broker", broker, "--state", state, *options]

    return command


def on_faust(module, guarantee):
    return lambda *given: [sys.executable, "-m", f"benchmarks.peers.{module}", *given, guarantee]


@cache
def _quix_python():
    """Quix Streams has an environment of its own, as its pins are not ours."""
    folder = BUILD / f"quix-{QUIX_VERSION}"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = ["install", "--quiet", f"quixstreams=={QUIX_VERSION}"]
        subprocess.run([folder / "bin" / "pip", *install], check=True)
        (folder / "installed").touch()
    return folder / "bin" / "python"


@cache
def _java_command():
    jars, classes = class_path(_JAVA_PEER / "pom.xml"), BUILD / "kafka-streams-classes"
    subprocess.run(["javac", "-cp", jars, "-d", classes, _JAVA_PEER / "Tags.java"], check=True)
    # The throughput collector, with room enough that collections are rare.
    heap = ("-Xms1g", "-Xmx1g", "-XX:+UseParallelGC")
    return ["java", *heap, "-cp", f"{classes}{os.pathsep}{jars}", "Tags"]


ENGINES = {
    engine.name: engine
    for engine in (
        Engine("aislewise", worker()),
        Engine("kafka_streams", lambda *given: [*_java_command(), *given], warm_ups=4),
        Engine(
            "quix", lambda *given: [_quix_python(), "-m", "benchmarks.peers.on_quix", *given], 1 / 4
        ),
        Engine("faust", on_faust("on_faust", "exactly_once"), 1 / 25),
    )
}
FAUST_AT_LEAST_ONCE = Engine("faust", on_faust("on_faust", "at_least_once"))
# Faust's exactly_once doesn't start without a Faust table.
UNBATCHED = Engine("stages_on_faust", on_faust("stages_on_faust", "at_least_once"), 1 / 40)
