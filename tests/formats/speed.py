"""CPU time of `aislewise run` for one shop in each format, against native events.

python -m tests.formats.speed [COPIES]
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from aislewise.schemas.formats.files import read_files
from tests.formats import small_shop
from tests.formats.reading import settings_from

CATALOGUES = (small_shop.shopify_csv, small_shop.merchant_tsv, small_shop.merchant_xml)
REPEATS = 3


def cpu_seconds(paths, config):
    """The least of a few runs, each with a new state folder."""
    taken = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            options = ["--state", f"{folder}/state", "--out", f"{folder}/out", "--config", config]
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            command = [sys.executable, "-m", "aislewise.cli.main", "run", *paths, *options]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            taken.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(taken)


def main(copies=300):
    shop = small_shop.Shop(copies)
    products = {str(n): (f"Linen Shirt {n}", "Shirts") for n in range(60 * copies)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settings, config = settings_from(folder, small_shop.MAPPING), folder / "aislewise.toml"
        (folder / "empty.jsonl").touch()
        start_up = cpu_seconds([folder / "empty.jsonl"], config)
        print(f"{'format':<14} {'events':>8} {'µs/event':>9} {'as native':>10} {'ratio':>6}")
        for writer in small_shop.WRITERS[1:]:
            files = writer(shop, products) if writer in CATALOGUES else writer(shop)
            # Only the format's own files, and then the very events that those turn into.
            own = {
                name: text for name, text in files.items() if name not in small_shop.NATIVE_FILES
            }
            paths = small_shop.write(own, folder)
            events = [
                event for batch in read_files(paths, None, settings) for event in batch.values
            ]
            (folder / "native.jsonl").write_bytes(b"\n".join(events))
            foreign, native = (
                (cpu_seconds(given, config) - start_up) / len(events) * 1e6
                for given in (paths, [folder / "native.jsonl"])
            )
            figures = f"{len(events):>8,} {foreign:>9.1f} {native:>10.1f} {foreign / native:>6.1f}"
            print(f"{writer.__name__:<14} {figures}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
