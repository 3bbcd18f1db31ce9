"""The stages, and who tells whom what.

input topics ─▶ intake ─▶ shoppers ─▶ items ─▶ clients
                   │        │ ▲ │      ▲ │        ▲ │
                   │        │ └─┘      │ │        │ │       logins, between shoppers
                   └────────┼──────────┘ │        │ │       catalogue and overrides
                            └────────────┼────────┘ │       users gained and lost
                         shelf ◀─────────┘          │       to every worker's shoppers
                                  balance ◀─────────┘       to every worker's items
"""

from collections.abc import Callable
from typing import Final

from aislewise.streams.context import Context
from aislewise.streams.stage import Stage, Store
from aislewise.streams.stages.clients import Clients
from aislewise.streams.stages.items import Items
from aislewise.streams.stages.shoppers import Shoppers

STAGES: Final[dict[str, Callable[[Context, Store, int], Stage]]] = {
    "shoppers": Shoppers,
    "items": Items,
    "clients": Clients,
}
BROADCASTS: Final = ("shelf", "balance")
