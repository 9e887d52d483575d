"""`jobnet plan`: one business date of a real cluster, with what is still to come simulated.

`planner` takes a `reading` of the cluster and returns a `DatePlan`. On the way a `Projection` plays the live runs on
from their records, and fires the `coming` ticks. Waits are judged on `facts`, `rows` describes each run, and
`obstacles` says why one never ends. `standing` gives the same date at once, with nothing simulated.
"""

from jobnet_manager.tools.planning.date_plan import DatePlan, PlannedRun
from jobnet_manager.tools.planning.planner import plan_date
from jobnet_manager.tools.planning.standing import Prediction, Standing, read_standing, with_prediction

__all__ = ["DatePlan", "PlannedRun", "Prediction", "Standing", "plan_date", "read_standing", "with_prediction"]
