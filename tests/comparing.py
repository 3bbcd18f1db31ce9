"""What the embedded runner makes of some events, and how a cluster's outputs differ from that."""

import msgspec

from aislewise.schemas.batch import Batch, Origin
from aislewise.streams.embedded import Runner
from tests.cluster import latest

_COMPARED = {
    "item-tags": (
        "tag",
        "source",
        "male_buyers",
        "female_buyers",
        "male_viewers",
        "female_viewers",
    ),
    "balance": ("male_users", "female_users", "factor"),
}
_SCORE_TOLERANCE = 0.01


def batches_of(events):
    for start in range(0, len(events), 20_000):
        lines = [msgspec.json.encode(event) for event in events[start : start + 20_000]]
        yield Batch(Origin(file="events"), lines, range(len(lines)), [0] * len(lines))


def run_embedded(batches, settings):
    """The item tags and balances, each by its client and item."""
    runner = Runner(settings)
    for batch in batches:
        runner.feed(batch)
    runner.settle()
    results = {kind: _by_id(msgspec.to_builtins(list(runner.current(kind)))) for kind in _COMPARED}
    runner.close()
    return results


def results_of(cluster):
    """In the same form as `run_embedded`."""
    found = cluster.read_all(*_COMPARED)
    return {kind: _by_id(latest(records).values()) for kind, records in found.items()}


def _by_id(outputs):
    return {(output["client_id"], output.get("item_id")): output for output in outputs}


def differences(found, expected):
    for kind, fields in _COMPARED.items():
        for key in sorted(found[kind].keys() | expected[kind].keys()):
            ours, theirs = found[kind].get(key, {}), expected[kind].get(key, {})
            wrong = [field for field in fields if ours.get(field) != theirs.get(field)]
            if abs(ours.get("score", 0) - theirs.get("score", 0)) > _SCORE_TOLERANCE:
                wrong.append("score")
            if wrong:
                told = ", ".join(f"{f} is {ours.get(f)}, not {theirs.get(f)}" for f in wrong)
                yield f"{kind} {key}: {told}"
