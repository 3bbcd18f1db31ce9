"""A window's measures, from its events and from what the item partitions say of it."""

from collections.abc import Collection, Sequence
from typing import Final

import numpy as np

from aislewise.models.sides import SPANS, Finding, find_moves
from aislewise.schemas.drift import SCORE_BINS, USUAL_REMOVAL, Drift, Removal
from aislewise.schemas.records import Surveyed
from aislewise.schemas.state import Activity

# With ids of the greatest length, a report that names this many still fits one Kafka message.
_MOST_MOVERS: Final = 500
_MOST_DETAILS: Final = 100
# With fewer recommended items than this, a share of 2% can't be told from none.
_FEWEST_OFFERED: Final = 200


def compare(
    parts: Sequence[Surveyed], purchases: Sequence[int], known: Collection[str]
) -> tuple[Finding, bool]:
    """What moved, and whether it calls for an alert even without the movers already `known`.

    `purchases` has those of each window, up to this one.
    """
    trade = [sum(purchases[-span:]) for span in SPANS]
    item_ids = [item_id for part in parts for item_id in part.item_ids]
    buyers = np.frombuffer(b"".join(part.buyers for part in parts), "<i4")
    buyers = buyers.reshape(len(item_ids), len(SPANS), 2)
    found = find_moves(item_ids, buyers, trade)
    if not (known and found.is_alarming):
        return found, found.is_alarming
    others = [row for row, item_id in enumerate(item_ids) if item_id not in known]
    return found, find_moves([item_ids[row] for row in others], buyers[others], trade).is_alarming


def describe_moves(report: Drift, found: Finding, is_news: bool) -> None:
    """`report.alert` must be set: news without an alert is waiting for the window to end."""
    report.items_compared, report.share_moved = found.compared, round(found.share, 4)
    report.movers = [move.item_id for move in found.moves[:_MOST_MOVERS]]
    report.moves = list(found.moves[:_MOST_DETAILS])
    moved = f"The buyers of {len(found.moves):,} of the {found.compared:,} items compared"
    if report.alert:
        report.reason = f"{moved} changed sides, so their tags may be out of date."
    elif is_news:
        report.reason = f"{moved} have changed sides so far, in a window that is still filling."
    elif found.is_alarming:
        report.reason = f"{moved} changed sides, as an earlier alert said."
    elif found.moves:
        report.reason = f"{moved} changed sides, which is too few for an alert."
    elif found.compared:
        report.reason = "No item's buyers have clearly changed sides."
    else:
        report.reason = "No item has both earlier and recent buyers to compare yet."


def describe_tags(report: Drift, parts: Sequence[Surveyed], earlier: Sequence[Drift]) -> None:
    report.histogram = [sum(bins) for bins in zip(*(p.histogram for p in parts), strict=True)]
    report.tag_flips = sum(part.flips for part in parts)
    report.items = sum(part.items for part in parts)
    if report.items:
        report.coverage = round(sum(part.decided for part in parts) / report.items, 4)
    if histograms := [old.histogram for old in earlier if any(old.histogram)]:
        report.reference = np.mean(histograms, axis=0).round(2).tolist()
    if report.reference and any(report.histogram):
        report.score_distance = round(distance(report.histogram, report.reference), 4)


def describe_events(report: Drift, activity: Activity) -> None:
    report.views, report.purchases = activity.views, activity.purchases
    report.male_buyers, report.female_buyers = activity.male_buyers, activity.female_buyers
    report.requests = activity.requests
    report.items_offered, report.items_removed = activity.items_offered, activity.items_removed
    if activity.items_offered:
        report.share_removed = round(activity.items_removed / activity.items_offered, 4)
    if activity.items_offered >= _FEWEST_OFFERED:
        report.removal = _against_usual(activity.items_removed / activity.items_offered)


def distance(histogram: Sequence[float], reference: Sequence[float]) -> float:
    """The earth mover's distance: how far the mean item's score must move to match them.

    >>> round(distance([5] + [0] * 19, [0] * 19 + [2]), 2)
    1.9
    """
    ours, theirs = (np.cumsum(counts) / sum(counts) for counts in (histogram, reference))
    return float(abs(ours - theirs).sum()) * 2 / SCORE_BINS


def _against_usual(share: float) -> Removal:
    low, high = USUAL_REMOVAL
    return "low" if share < low else "high" if share > high else "usual"
