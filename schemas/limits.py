"""Limits on one event. Past any of them the event goes to dead letters."""

from typing import Final

EVENT_BYTES: Final = 512 * 1024
# Its answer can name each item twice, and must fit one Kafka message.
REQUEST_BYTES: Final = 256 * 1024
NESTING: Final = 64
ID_LENGTH: Final = 256
LIST_LENGTH: Final = 5_000
CATEGORY_LENGTH: Final = 1_000
TEXT_LENGTH: Final = 2_000
QUANTITY: Final = 1_000_000_000
# A profile or catalogue entry from further ahead would outrank every later correction.
DAYS_AHEAD: Final = 366
