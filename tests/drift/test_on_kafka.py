from aislewise.cli.simulation.shop import Recipe
from tests.cluster import Cluster
from tests.drift.trials import day_of, trial


def test_two_workers_alert_once_though_the_topics_are_weeks_apart(kafka_broker, tmp_path):
    one = trial(Recipe(seed=2, users=2_000, items=60, visits_a_day=500), steady_days=20)
    of = {
        kinds: [event for event in one.events if event["type"] in kinds.split()]
        for kinds in ("item recommendation", "purchase refund", "user")
    }
    with Cluster(kafka_broker.address, tmp_path, workers=2) as cluster:
        for events in of.values():
            cluster.send(events)
            cluster.wait_idle()
        reports = cluster.read("drift")
    figures = one.judge(reports)
    assert (figures["windows"], figures["false_alerts"], figures["repeats"]) == (22, 0, 0)
    assert figures["alerted_in_window"] in (1, 2)
    assert figures["right"] >= 0.9 * figures["named"] > 0
    last = {day_of(report): report for report in reports}
    assert all(last[day_of(report)] is report for report in reports if report["alert"])
    bought = sum(event["type"] == "purchase" for event in one.events)
    assert sum(report["purchases"] for report in last.values()) == bought
    assert sum(last[21]["histogram"]) == last[21]["items"] == 60
