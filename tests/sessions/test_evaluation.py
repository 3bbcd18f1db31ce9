import json

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from aislewise.cli.evaluate.sessions import command
from aislewise.models.evaluation.session_folds import By, split
from aislewise.models.evaluation.session_measures import Retrieval, Verdicts, measure
from aislewise.models.training.session_examples import Examples
from aislewise.schemas.errors import AislewiseError
from tests.sessions.replay import write_events
from tests.sessions.simulated import history, visitors, write_pakdd

PEOPLE = visitors(300, share_male=0.4, telling=0.5)
EXAMPLES = Examples.of(PEOPLE)


def evaluate(*arguments):
    app = typer.Typer()
    app.command()(command)
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def results(*arguments):
    return {
        (protocol["by"], result["model"]): result["measures"]
        for protocol in json.loads(evaluate(*arguments, "--json"))["protocols"]
        for result in protocol["results"]
    }


@pytest.fixture
def data(tmp_path):
    return write_pakdd(tmp_path, PEOPLE)


@pytest.mark.parametrize("folds", [3, 5, 10])
@pytest.mark.parametrize("by", list(By))
def test_a_fold_hides_its_test_labels_and_no_row_is_tested_twice(by, folds):
    tested = []
    for fold, labels in split(EXAMPLES, by, folds, seed=0):
        test, train = fold.rows.only(~fold.train), fold.training
        assert labels.any()
        assert not test.male.any()
        tested += map(id, test.sessions)
        if by is By.VISITOR:
            assert not set(test.visitor) & set(train.visitor)
        if by is By.TIME:
            assert max(s.start for s in train.sessions) < min(s.start for s in test.sessions)
    share = folds / (folds + 1) if by is By.TIME else 1
    assert len(set(tested)) == len(tested) == pytest.approx(share * len(EXAMPLES.male), abs=3)


def test_the_measures_of_a_case_worked_by_hand():
    male = np.array([True, True, False, False, False])
    found = measure([(Verdicts(np.array([0.95, 0.35, 0.65, 0.05, 0.05]), 0.25), male)])
    assert found.male == Retrieval(0.5, 0.5, 0.5)
    assert found.female == Retrieval(0.6667, 0.6667, 0.6667)
    assert (found.macro.f1, found.micro.f1) == (0.5833, 0.6)
    assert (found.balanced_accuracy, found.auc) == (0.8333, 0.8333)
    calibration = found.calibration
    assert (calibration.error, calibration.tagged, calibration.tags_right) == (0.29, 0.6, 1)


def test_file_order_flatters_and_time_order_does_not(data):
    found = results(data, "--format", "pakdd", "--by", "row", "--by", "visitor", "--folds", 2)
    auc = {name: measures["auc"] for name, measures in found.items()}
    assert auc["row", "file-order stack"] > auc["visitor", "leanings"] > 0.8
    assert auc["row", "window, cosine"] > auc["row", "window in time order, cosine"] + 0.1


def test_with_shuffled_labels_every_protocol_falls_to_chance(tmp_path):
    data = write_pakdd(tmp_path, visitors(400, share_male=0.5, telling=0.8))
    found = results(data, "--format", "pakdd", "--shuffle-labels", "--folds", 2)
    assert len(found) == 21
    for name, measures in found.items():
        assert measures["auc"] == pytest.approx(0.5, abs=0.06), name
        assert measures["balanced_accuracy"] == pytest.approx(0.5, abs=0.06), name


def test_the_ablation_stands_beside_the_papers_figures(tmp_path):
    sessions = write_pakdd(tmp_path, PEOPLE[:80]) / "trainingData.csv"
    text = evaluate(sessions, "--format", "pakdd", "--by", "row")
    assert "flatters any model" in text
    window = next(line for line in text.splitlines() if "+ window of 3" in line)
    assert window.endswith("0.9735 0.9046 0.9391 0.9585")


def test_a_shops_own_events(tmp_path):
    events = history(PEOPLE[:150])
    both = events + [event | {"client_id": "small"} for event in history(PEOPLE[:12])]
    file = write_events(tmp_path / "events.jsonl", both)
    found = results(file, "--by", "visitor", "--client", "default")["visitor", "leanings"]
    assert found["sessions"] == sum(len(visitor.sessions) for visitor in PEOPLE[:150])
    assert found["auc"] > 0.8
    for arguments, cause in (
        ((), "Choose a shop with --client: default, small"),
        (("--client", "small"), "needs 10 known users of each gender"),
        (("--client", "other"), "no views by users of known gender"),
    ):
        with pytest.raises(AislewiseError, match=cause):
            evaluate(file, *arguments)


def test_sessions_without_labels_are_refused(data):
    (data / "trainingLabels.csv").unlink()
    with pytest.raises(AislewiseError, match="has no labels"):
        evaluate(data, "--format", "pakdd")
