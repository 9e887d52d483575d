"""The run engine: events and orders go in, and decisions come out. It does no I/O and has no clock.

`progress` visits a unit and starts it, through `sending` or `groups`. `results` takes what hosts report, and
`orders` what operators ask. All of them change `state` through `moves`. What runs share is a `Resource`,
the `Lineup` of their name, the `Backlog` of their hosts, and the lines of `HostGroups`.
"""

from jobnet_manager.engine.decisions import Decisions, NoticeCause
from jobnet_manager.engine.engine import Engine
from jobnet_manager.engine.faults import RunFault
from jobnet_manager.engine.state import Run, Unit

__all__ = ["Decisions", "Engine", "NoticeCause", "Run", "RunFault", "Unit"]
