"""The short form of `make chaos`."""

from tests.chaos.trial import run_trial

FAULTS = [
    "aborted input",
    "kill mid-write",
    "freeze before-begin",
    "kill after-commit",
    "freeze after-confirm",
    "corrupt log",
    "join and leave",
    "full folder",
    "wiped folder",
]


def test_faults_change_no_count_and_repeat_no_answer(kafka_broker, tmp_path):
    assert run_trial(kafka_broker, tmp_path, seed=0, faults=FAULTS) == []
