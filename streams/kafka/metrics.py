"""Every metric of a worker. They are counted by the batch, and no label holds a shop's data."""

from typing import Final

from prometheus_client import Counter, Gauge, Histogram

EVENTS: Final = Counter("aislewise_events", "Input records committed.", ["topic"])
OUTPUTS: Final = Counter("aislewise_outputs", "Output records committed.", ["topic"])
DEAD_LETTERS: Final = Counter("aislewise_dead_letters", "Input records that couldn't be read.")
SKIPPED: Final = Counter("aislewise_skipped", "Input records that don't concern the pipeline.")
EXPIRED: Final = Counter("aislewise_expired_records", "Records deleted before they were read.")
LAG: Final = Gauge("aislewise_lag_records", "Records waiting in the partitions owned.", ["topic"])

COMMIT_SECONDS: Final = Histogram("aislewise_commit_seconds", "How long a commit took.")
COMMIT_FAILURES: Final = Counter(
    "aislewise_commit_failures", "Times that a failure sent the worker back to its last commit."
)
REBALANCES: Final = Counter("aislewise_rebalances", "Assignments received.")
PARTITIONS: Final = Gauge("aislewise_partitions", "Stage partitions owned.")

RESTORED: Final = Counter("aislewise_restored_records", "Changelog records restored.")
RESTORE_REMAINING: Final = Gauge("aislewise_restore_remaining_records", "Still to be restored.")
WIPES: Final = Counter("aislewise_state_wipes", "Local table partitions discarded.", ["reason"])

MODELS_LOADED: Final = Counter("aislewise_models_loaded", "Models taken into use.")
MODELS_REFUSED: Final = Counter("aislewise_models_refused", "Model files that couldn't be used.")

READY: Final = Gauge("aislewise_ready", "1 when restored and caught up on the broadcasts.")
CHORES_DUE: Final = Gauge("aislewise_chores_due", "Stage partitions that owe background work.")
LAST_PROGRESS: Final = Gauge(
    "aislewise_last_progress_timestamp_seconds", "The last commit, restore step or idle poll."
)
