import importlib
import subprocess
import sys

from benchmarks.report import describe_machine, figure, heading, slowest_calls_ms

describe_machine()
for name in ("dispatch", "footprint", "scale", "fleet", "thousand_hosts", "groups", "arrivals", "history", "archive"):
    importlib.import_module(f"benchmarks.{name}").main()
longest = max(slowest_calls_ms)
figure("Redis's longest call in all of the above", f"{longest:.0f} ms", "at most 100 ms", longest <= 100)
importlib.import_module("benchmarks.sentinel").main()
# Each of these gets a new process. A child's peak memory starts from its parent's, and this one has grown.
for name in ("schedules", "deploy", "masking", "jp1_import", "simulation", "plan", "web"):
    heading(name)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
