"""The commands of docs/guide.md, as they are written there, print what it says."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from aislewise.cli.options import DEFAULT_BROKER
from tests.cluster import wait_until

ROOT = Path(__file__).parents[2]
FILES, KAFKA = (ROOT / "docs" / "guide.md").read_text("utf-8").split("## 3.")
STEP = re.compile(r"```(sh|python)\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def follow(guide, folder, broker=DEFAULT_BROKER, prefix=""):
    (folder / "examples").symlink_to(ROOT / "examples")
    environ = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "AISLEWISE_BROKER": broker,
        "AISLEWISE_TOPICS_PREFIX": prefix,
        "AISLEWISE_WORKER_PORT": "0",
    }

    def printed(language, code):
        shell = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
        command = [*shell, code.replace(DEFAULT_BROKER, broker)]
        done = subprocess.run(command, cwd=folder, env=environ, stdout=subprocess.PIPE, text=True)
        return done.returncode, done.stdout

    def has_caught_up(language, code, expected):
        assert worker.poll() is None
        return printed(language, code)[1].endswith(expected)

    steps = STEP.findall(guide)
    with ExitStack() as stack:
        is_streaming = False
        for language, code, expected in steps:
            if code.startswith("aislewise worker"):
                worker = subprocess.Popen(["sh", "-c", f"exec {code}"], cwd=folder, env=environ)
                stack.enter_context(worker)
                stack.callback(worker.kill)
                is_streaming = True
            elif is_streaming and expected:
                wait_until(partial(has_caught_up, language, code, expected), code)
            else:
                status, text = printed(language, code)
                assert (status, text[len(text) - len(expected) :]) == (0, expected)
    return len(steps)


def test_from_an_export_to_tags(tmp_path):
    assert follow(FILES, tmp_path) == 3


def test_to_kafka_and_a_subscriber(tmp_path, kafka_broker, topic_prefix):
    assert follow(KAFKA, tmp_path, kafka_broker.address, topic_prefix) == 4
