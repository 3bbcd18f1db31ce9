"""`aislewise export`: the output topics, in the same files as `run` writes."""

import tempfile
from contextlib import closing
from pathlib import Path

from aislewise.cli.options import DEFAULT_BROKER, Broker, Config, Csv, MerchantFeed, Out
from aislewise.schemas.outputs import COMPACTED_TOPICS, OUTPUT_TOPICS
from aislewise.schemas.settings import load_settings
from aislewise.streams.kafka.follower import read_to_end
from aislewise.streams.kafka.topics import Topics
from aislewise.streams.out_files import OutFiles
from aislewise.streams.rocks import RocksStore
from aislewise.streams.stage import entries_of


def command(
    broker: Broker = DEFAULT_BROKER,
    out: Out = Path("out"),
    csv: Csv = False,
    merchant_feed: MerchantFeed = False,
    config: Config = None,
) -> None:
    """Write what the output topics hold now. Events that workers have yet to reach aren't in it."""
    settings = load_settings(config)
    names = Topics(settings).outputs
    kinds = {names[kind]: kind for kind in OUTPUT_TOPICS}
    with (
        OutFiles(out, csv, merchant_feed) as written,
        tempfile.TemporaryDirectory(prefix=".unfinished-", dir=out) as scratch,
        # Each key's last value waits on disk, as there may be more keys than memory holds.
        closing(RocksStore(Path(scratch))) as latest,
    ):
        for topic, records in read_to_end(broker, settings, kinds):
            kind = kinds[topic]
            if kind in COMPACTED_TOPICS:
                prefix = f"{kind} ".encode()
                latest.write({prefix + record.key: record.value for record in records})
            else:
                for record in records:
                    written.write(kind, record.key, record.value)
        for key, value in entries_of(latest, b""):
            written.write(key.partition(b" ")[0].decode(), key, value)
    print(f"Wrote {out}.")
    for kind in OUTPUT_TOPICS:
        print(f"  {kind + '.jsonl':<31} {written.lines[kind]:>9,}")
