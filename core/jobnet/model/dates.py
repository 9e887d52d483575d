"""What is remembered of each name and business date, long after its runs have expired."""

import re
from typing import Literal

from msgspec import Struct, field

from jobnet.model.messages import Order
from jobnet.model.schedule import MissReason
from jobnet.model.states import State

REMEMBERED_DAYS = 400
DATED = re.compile(r"(.+)@([0-9]{4}-[0-9]{2}-[0-9]{2})")
"""`NAME@DATE`, which stands for one business date's run."""


class DateRecord(Struct, omit_defaults=True, gc=False):
    """A date that nothing has happened to has these defaults. The stored names are short, as there are very many."""

    run: str | None = field(default=None, name="r")
    """The newest run, leaving aside those that `overlap` skipped. It may have expired."""
    state: State | None = field(default=None, name="s")
    ended_well: int = field(default=0, name="w")
    """How many of the date's runs stand as succeeded, warning or bypassed."""
    tick: Literal["used"] | MissReason | None = field(default=None, name="t")
    """`used` once a tick has started a run or a run by hand has taken its place. Else why the tick was missed."""
    skipped: bool = field(default=False, name="k")
    """An operator's skip counts already, as no tick is to come and the date has no run that is kept."""
    orders_ahead: list[Order] = []
    """Holds, releases and skips for the run that is yet to be made, oldest first."""

    @property
    def has_fired(self) -> bool:
        return self.tick == "used"

    @property
    def was_missed(self) -> bool:
        return self.tick not in (None, "used")

    def asks_to(self, action: Literal["hold", "release", "skip"]) -> bool:
        """Whether that is asked ahead of time for the whole run."""
        return any(order.action == action and not any(order.paths) for order in self.orders_ahead)
