"""Records from an input topic to native events."""

from aislewise.schemas.batch import Batch
from aislewise.schemas.settings import Settings


def translate(batch: Batch, settings: Settings) -> Batch:
    return batch
