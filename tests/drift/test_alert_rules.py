"""deploy/alerts.yml: each rule fires on its fault, and none on a healthy system."""

import os
import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest
import yaml
from prometheus_client import REGISTRY

from aislewise.schemas.drift import Drift
from aislewise.schemas.settings import Settings
from aislewise.streams.kafka import metrics
from aislewise.web.board import Board
from aislewise.web.metrics import Metrics
from tests.cluster import ROOT

RULES_FILE = ROOT / "deploy" / "alerts.yml"
RULES = [
    rule for group in yaml.safe_load(RULES_FILE.read_text())["groups"] for rule in group["rules"]
]
MINUTES = 150

# Each series as its first value and its change a minute.
HEALTHY = {
    "up": (1, 0),
    "process_start_time_seconds": (0, 0),
    "aislewise_ready": (1, 0),
    "aislewise_last_progress_timestamp_seconds": (0, 60),
    "aislewise_lag_records": (2_000, 0),
    "aislewise_events_total": (0, 60_000),
    "aislewise_dead_letters_total": (0, 60),
    "aislewise_commit_failures_total": (9, 0),
    "aislewise_expired_records_total": (0, 0),
    "aislewise_models_refused_total": (0, 0),
    "aislewise_serve_ready": (1, 0),
    "aislewise_serve_staleness_seconds": (1, 0),
    'aislewise_http_requests_total status="200"': (0, 6_000),
    'aislewise_http_requests_total status="404"': (0, 600),
    'aislewise_http_requests_total status="503"': (0, 6),
    'aislewise_drift_alert client="shop"': (0, 0),
    'aislewise_removed_share client="shop"': (0.12, 0),
}
# What changes, the minute to look, and the one alert that must then fire.
CASES = [
    ({}, MINUTES, None),
    ({"aislewise_lag_records": (10**8, -60_000)}, 30, None),
    ({"aislewise_expired_records_total": (5, 0)}, MINUTES, None),
    ({"up": (0, 0)}, 5, "AislewiseDown"),
    ({"aislewise_ready": (0, 0)}, 20, "AislewiseWorkerNotReady"),
    ({"aislewise_last_progress_timestamp_seconds": (0, 0)}, 5, "AislewiseWorkerStalled"),
    ({"aislewise_lag_records": (0, 20_000)}, 30, "AislewiseFallingBehind"),
    ({"aislewise_commit_failures_total": (0, 1)}, 20, "AislewiseCommitsFailing"),
    ({"aislewise_expired_records_total": (5, 0)}, 5, "AislewiseRecordsExpired"),
    ({"aislewise_expired_records_total": (0, 1)}, MINUTES, "AislewiseRecordsExpired"),
    ({"aislewise_dead_letters_total": (0, 1_200)}, 30, "AislewiseManyDeadLetters"),
    ({"aislewise_models_refused_total": (1, 0)}, 5, "AislewiseModelRefused"),
    ({"aislewise_serve_staleness_seconds": (0, 60)}, 10, "AislewiseServerStale"),
    ({"aislewise_serve_ready": (0, 0)}, 10, "AislewiseServerStale"),
    ({'aislewise_http_requests_total status="503"': (0, 600)}, 15, "AislewiseServerErrors"),
    ({'aislewise_drift_alert client="shop"': (1, 0)}, 5, "AislewiseItemsChangedSides"),
    ({'aislewise_removed_share client="shop"': (0.4, 0)}, MINUTES, "AislewiseRemovingMuch"),
]


@pytest.fixture
def promtool():
    if not shutil.which("promtool"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs promtool")

    def run(*arguments):
        done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def unit_test(changes, minute, alert):
    series = []
    for name, (first, step) in (HEALTHY | changes).items():
        metric, _, labels = name.partition(" ")
        selector = f'{metric}{{job="aislewise",instance="one",{labels}}}'
        series.append({"series": selector, "values": f"{first}{step:+}x{MINUTES}"})
    check = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": f"{minute}m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    return {"interval": "1m", "input_series": series, "promql_expr_test": [check]}


def test_promtool_accepts_the_rules(promtool):
    promtool("check", "rules", RULES_FILE)


def test_each_fault_fires_its_own_alert_and_no_other(promtool, tmp_path):
    assert {alert for *_, alert in CASES if alert} == {rule["alert"] for rule in RULES}
    tests = {"rule_files": [str(RULES_FILE)], "tests": [unit_test(*case) for case in CASES]}
    (tmp_path / "tests.yml").write_text(yaml.safe_dump(tests))
    promtool("test", "rules", tmp_path / "tests.yml")


def test_every_metric_and_label_that_a_rule_names_exists():
    metrics.EVENTS.labels("browse")
    metrics.LAG.labels("browse")
    board = Board(Settings())
    board.ready = True
    report = Drift(client_id="shop", window_start="", window_end="", share_removed=0.1)
    board.clients["shop"].add_report(report)
    server = Metrics(SimpleNamespace(board=board, staleness=0.0))
    server.note_request("filter", 200, 0.001)
    families = [*REGISTRY.collect(), *server.registry.collect()]
    exposed = {sample.name: sample.labels for family in families for sample in family.samples}
    for expression in (rule["expr"] for rule in RULES):
        names = set(re.findall(r"aislewise_\w+", expression))
        assert names <= exposed.keys()
        for label in re.findall(r"\b(client|status)\b", expression):
            assert all(label in exposed[name] for name in names)


def test_every_rule_is_documented():
    page = (ROOT / "docs" / "monitoring.md").read_text()
    assert set(re.findall(r"`(Aislewise[A-Z]\w+)`", page)) == {rule["alert"] for rule in RULES}
