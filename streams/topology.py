"""The stages, and who tells whom what.

input topics ─▶ intake ─▶ shoppers    views, orders, profiles, requests
                intake ─▶ items       catalogue entries, overrides
                intake ─▶ answers     on a worker, requests that have a topic of their own
               answers ─▶ shoppers    that they asked, which may be a login
               answers ─▶ clients     each window's requests
              shoppers ─▶ shoppers    logins, and the history that they carry over
              shoppers ─▶ items       summed changes to the counts
              shoppers ─▶ clients     users gained and lost; each window's activity
               clients ◀▶ items       surveys of the catalogue, for drift

Two topics are broadcast to every worker: `shelf` from items, for its shoppers, and `balance` from
clients, for its items. `answers` has no state, so it is not among the `STAGES`.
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
