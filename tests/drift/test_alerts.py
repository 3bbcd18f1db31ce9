"""Simulated shops through the embedded runner: what raises an alert, and what doesn't."""

import random
from dataclasses import replace
from functools import cache

import pytest

from aislewise.cli.simulation.shop import START, Recipe, SimulatedShop
from aislewise.schemas.times import DAY
from tests.drift.trials import day_of, days_of, opening_of, through_run, trial
from tests.scenario import EmbeddedShop

SMALL = Recipe(users=2_000, items=60, visits_a_day=400)


@cache
def changing_shop():
    return trial(SMALL, steady_days=6, days_after=6)


def reports_on(*runs, state=None):
    """Each list of events is one run."""
    shop = EmbeddedShop(state)
    for events in runs:
        shop.send(events)
    return shop.all("drift")


def check(figures):
    assert figures["alerted_in_window"] in (1, 2)
    assert figures["right"] >= 0.9 * figures["named"] > 0
    assert (figures["false_alerts"], figures["repeats"]) == (0, 0)


def test_a_hundred_steady_windows_and_then_a_change_through_the_command(tmp_path):
    one = trial(replace(SMALL, seed=7), steady_days=100)
    reports = through_run(one.events, tmp_path)
    check(one.judge(reports))
    assert [day_of(report) for report in reports] == list(range(102))
    assert [report["open"] for report in reports] == [False] * 101 + [True]


@pytest.mark.parametrize("share_female", [0.15, 0.9])
def test_a_change_shows_in_a_lopsided_shop(share_female):
    one = trial(Recipe(seed=3, users=5_000, share_female=share_female), steady_days=5)
    check(one.judge(reports_on(one.events)))


def test_an_alert_names_the_largest_move_first_and_is_not_raised_for_ever():
    reports = reports_on(changing_shop().events)
    alert = next(report for report in reports if report["alert"])
    sizes = [abs(move["now"] - move["before"]) for move in alert["moves"]]
    assert sizes == sorted(sizes, reverse=True)
    assert alert["movers"] == [move["item_id"] for move in alert["moves"]]
    assert f"{len(sizes)} of the {alert['items_compared']} items" in alert["reason"]
    assert not reports[-1]["alert"]
    assert "as an earlier alert said" in reports[-1]["reason"]


def test_the_order_of_a_file_changes_no_verdict():
    events = changing_shop().events
    verdicts = [
        [(r["alert"], r["purchases"], r["requests"], r["open"]) for r in reports_on(some)]
        for some in (events, random.Random(1).sample(events, len(events)), events[::-1])
    ]
    assert verdicts[0] == verdicts[1] == verdicts[2]
    assert any(alert for alert, *_ in verdicts[0])


def test_across_runs_an_alert_is_its_windows_last_word(tmp_path):
    one, reports = changing_shop(), []
    for at in range(0, len(one.events), 1_300):
        shop = EmbeddedShop(tmp_path).send(one.events[at : at + 1_300])
        reports += shop.all("drift")
        stored = list(shop.runner.current("drift"))
        shop.runner.close()
    check(one.judge(reports))
    last = {report["window_start"]: report for report in reports}
    assert all(last[report["window_start"]] is report for report in reports if report["alert"])
    assert [(r.window_start, r.revision) for r in stored] == [
        (start, report["revision"]) for start, report in sorted(last.items())
    ]


def test_profiles_that_come_last_raise_the_same_alert_and_no_other():
    one = changing_shop()
    profiles = [event for event in one.events if event["type"] == "user"]
    rest = [event for event in one.events if event["type"] != "user"]
    check(one.judge(reports_on(rest, profiles)))


def test_profiles_that_come_one_gender_at_a_time_raise_none():
    shop = SimulatedShop(SMALL)
    women = [e for e in opening_of(shop) if shop.genders.get(e.get("user_id")) == "female"]
    reports = reports_on(women, days_of(shop, 0, 6), opening_of(shop), days_of(shop, 6, 9))
    assert reports[-1]["items_compared"] > 50
    assert not any(report["alert"] or report["movers"] for report in reports)


def test_a_campaign_that_brings_only_women_moves_the_balance_and_no_item():
    shop = SimulatedShop(SMALL)
    events = opening_of(shop) + days_of(shop, 0, 8)
    # The same seed and no extra draws give the same products.
    campaign = SimulatedShop(replace(SMALL, share_female=1.0, visits_a_day=2_000))
    profiles = [e | {"ts": START + 6 * DAY} for e in opening_of(campaign) if e["type"] == "user"]
    assert campaign.products == shop.products
    for event in profiles + days_of(campaign, 6, 8):
        ids = ("user_id", "anonymous_id", "order_id")
        events.append(event | {name: f"new-{event[name]}" for name in ids if name in event})
    reports = reports_on(events)
    assert reports[7]["female_buyers"] > 5 * reports[7]["male_buyers"]
    assert reports[7]["balance_factor"] > 2 * reports[5]["balance_factor"]
    assert not any(report["alert"] or report["movers"] for report in reports)


def test_a_growing_catalogue_raises_none():
    shop = SimulatedShop(SMALL)
    events = [event for event in opening_of(shop) if event["type"] == "user"]
    for day in range(10):
        on_sale = set(list(shop.products)[: 6 * (day + 1)])
        events += [e for e in days_of(shop, day, day + 1) if e.get("item_id") in on_sale]
    reports = reports_on(events)
    assert sum(reports[9]["histogram"]) > 5 * sum(reports[0]["histogram"])
    assert not any(report["alert"] or report["movers"] for report in reports)


def test_clients_are_separate():
    one, calm = changing_shop(), SimulatedShop(replace(SMALL, client_id="calm"))
    shop = EmbeddedShop().send(one.events, opening_of(calm), days_of(calm, 0, 12))
    assert shop.all("drift") == reports_on(one.events)
    assert [report["alert"] for report in shop.client("calm").all("drift")] == [False] * 12
