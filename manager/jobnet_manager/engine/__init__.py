"""The run engine: events and orders in, decisions out. It does no I/O and has no clock of its own."""

from jobnet_manager.engine.decisions import Decisions
from jobnet_manager.engine.engine import Engine
from jobnet_manager.engine.run import Run
from jobnet_manager.engine.unit import Unit

__all__ = ["Decisions", "Engine", "Run", "Unit"]
