"""Limits on one event. Past any of them the event goes to dead letters."""

from typing import Final

EVENT_BYTES: Final = 512 * 1024
NESTING: Final = 64
ID_LENGTH: Final = 256
LIST_LENGTH: Final = 5_000
CATEGORY_LENGTH: Final = 1_000
TEXT_LENGTH: Final = 2_000
QUANTITY: Final = 1_000_000_000
