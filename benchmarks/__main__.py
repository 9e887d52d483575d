import importlib

from benchmarks.report import describe_machine, figure, heading, slowest_calls_ms

describe_machine()
for name in ("dispatch", "footprint", "scale", "fleet", "thousand_hosts", "groups", "arrivals", "history", "archive"):
    importlib.import_module(f"benchmarks.{name}").main()
longest = max(slowest_calls_ms)
figure("Redis's longest call in all of the above", f"{longest:.0f} ms", "at most 100 ms", longest <= 100)
importlib.import_module("benchmarks.sentinel").main()
for name in ("schedules", "deploy", "masking", "jp1_import", "simulation", "plan", "web"):
    heading(name)
    importlib.import_module(f"benchmarks.{name}").main()
