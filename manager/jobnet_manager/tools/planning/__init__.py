"""`jobnet plan`: one business date of a real cluster, with what is still to come simulated.

`planner` reads the cluster and returns a `DatePlan`. On the way a `Projection` plays the live runs on from their
records, and fires the `coming` ticks. Waits are judged on `facts`, `rows` describes each run, and `obstacles` says why
one never ends.
"""

from jobnet_manager.tools.planning.date_plan import DatePlan, PlannedRun
from jobnet_manager.tools.planning.planner import plan_date

__all__ = ["DatePlan", "PlannedRun", "plan_date"]
