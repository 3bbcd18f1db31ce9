"""What a process has used, as Linux reports it, and summaries of repeated measurements."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np


def cpu_seconds(pid):
    """User and system time of all of a process's threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def time_command(*command, env=None):
    """The seconds, by the clock and of CPU, that a command takes to succeed."""
    with tempfile.TemporaryFile("w+") as said:
        began = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), stdout=said, stderr=said, env=env)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            said.seek(0)
            raise RuntimeError(f"{process.args} failed:\n{said.read()[-3000:]}")
    return {"seconds": seconds, "cpu_seconds": usage.ru_utime + usage.ru_stime}


def spread(rounds):
    """Each measure's median, least and greatest value."""
    columns = {name: [each[name] for each in rounds] for name in rounds[0]}
    return {
        name: {"median": statistics.median(values), "min": min(values), "max": max(values)}
        for name, values in columns.items()
    }


def percentiles(seconds):
    p50, p99, worst = np.percentile(np.array(seconds) * 1000, [50, 99, 100]).tolist()
    return {"samples": len(seconds), "p50_ms": p50, "p99_ms": p99, "max_ms": worst}


def show(label, figures):
    """Print the figures on one line, and hand them back."""
    print(f"{label}: {_text(figures)}", flush=True)
    return figures


def _text(value):
    if not isinstance(value, dict):
        return f"{value:,.0f}" if type(value) is int or abs(value) >= 100 else f"{value:.3g}"
    if "median" in value:
        return "{} ({} to {})".format(*(_text(value[name]) for name in ("median", "min", "max")))
    return ", ".join(f"{name} {_text(each)}" for name, each in value.items())
