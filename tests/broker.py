"""A real Apache Kafka on loopback, run from its Maven artifacts: one node, in KRaft mode."""

import argparse
import base64
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

BUILD = Path(__file__).parent.parent / "build"
POM = Path(__file__).with_name("pom.xml")
# Favours start-up time and a small footprint over peak speed.
QUICK_START = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
_START_SECONDS = 180


def has_java():
    return bool(shutil.which("java") and shutil.which("mvn"))


def class_path(pom=POM):
    """The jars that a pom names. Maven fetches them once, and again when the pom changes."""
    cached = BUILD / f"{pom.parent.name}.classpath"
    if cached.exists() and cached.stat().st_mtime >= pom.stat().st_mtime:
        jars = cached.read_text()
        if all(map(os.path.exists, jars.split(os.pathsep))):
            return jars
    BUILD.mkdir(exist_ok=True)
    fresh = cached.with_suffix(f".{os.getpid()}")
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
    subprocess.run(["mvn", "-q", "-B", "-f", pom, goal, f"-Dmdep.outputFile={fresh}"], check=True)
    return fresh.replace(cached).read_text()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Broker:
    """Keeps its port and its data from `stop` or `kill` to the next `start`.

    `listeners` maps the names of further listeners to their security protocols, and `addresses`
    says where each one is. `properties` are added to server.properties, and `format_options` to
    `kafka-storage format`. As a context manager it starts, and at the end leaves nothing behind.
    """

    def __init__(
        self,
        port=None,
        *,
        listeners=None,
        properties=None,
        format_options=(),
        java_options=QUICK_START,
    ):
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in protocols}
        self.address = self.addresses["PLAINTEXT"] = f"127.0.0.1:{port or free_port()}"
        self.folder = Path(tempfile.mkdtemp(prefix="aislewise-kafka-"))
        self.log = self.folder / "kafka.log"
        self._config = self.folder / "server.properties"
        self._format_options, self._java_options = format_options, java_options
        self._process = None
        values = self._properties(protocols) | (properties or {})
        self._config.write_text("".join(f"{name}={value}\n" for name, value in values.items()))

    def _properties(self, protocols):
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listeners": ",".join(f"{name}://{at}" for name, at in self.addresses.items()),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "log.dirs": self.folder / "data",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 500,
            "log.cleaner.dedupe.buffer.size": 16 * 2**20,
            "log.index.size.max.bytes": 2**20,
        }

    @property
    def pid(self):
        return self._process.pid

    def start(self):
        if not (self.folder / "data").exists():
            self._format()
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                self._java(self._java_options, "kafka.Kafka", self._config),
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        deadline = time.monotonic() + _START_SECONDS
        while "Kafka Server started" not in (said := self.log.read_text(errors="replace")):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Kafka didn't start on {self.address}:\n{said[-3000:]}")
            time.sleep(0.1)

    def _format(self):
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        arguments = ("format", f"--cluster-id={cluster}", f"--config={self._config}")
        command = self._java(
            QUICK_START, "kafka.tools.StorageTool", *arguments, *self._format_options
        )
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"Kafka couldn't format its storage:\n{done.stdout}{done.stderr}")

    @staticmethod
    def _java(options, *arguments):
        return ["java", *options, "-cp", class_path(), *arguments]

    def stop(self):
        """Shut down cleanly."""
        self._process.terminate()
        self._process.wait()

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def restart(self):
        self.stop()
        self.start()

    def wait(self):
        return self._process.wait()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    port = parser.parse_args().port
    if not has_java():
        sys.exit("Apache Kafka needs Java 17 or newer and Maven: put `java` and `mvn` on the PATH.")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        sys.exit(f"Can't listen on 127.0.0.1:{port}: {error.strerror}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Broker(port, java_options=("-Xmx1g",)) as broker:
            print(f"Kafka is on {broker.address}. Ctrl-C stops it and drops its data.", flush=True)
            sys.exit(f"Kafka exited with {broker.wait()}:\n{broker.log.read_text()[-3000:]}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
