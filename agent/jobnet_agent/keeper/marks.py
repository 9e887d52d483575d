"""How a job's processes are recognised after they have left its session and lost their parents."""

import threading

LIMITS_LOCK = threading.Lock()
"""All threads share the keeper's limits. Hold this to change one for a moment, or to start a process."""
