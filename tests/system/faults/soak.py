"""A long night of chaos in each mode: `python -m tests.system.faults.soak`.

A violation exits 1 and keeps the folder.
"""

import argparse
import logging
import math
import random
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.system.faults.chaos.night import run_night

_MODES = {
    "gentle": "agents, managers and Redis are killed, stopped, frozen and cut off",
    "harsh": "keepers are also killed, hosts given up on, and Redis restored from older copies",
}
_MOST_SHOWN = 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--faults", type=int, default=1000, help="at least this many, shared among the modes")
    parser.add_argument("--jobs", type=int, default=50_000, help="at least this many, shared among the modes")
    parser.add_argument("--mode", choices=_MODES, help="only this one")
    options = parser.parse_args()
    modes = [options.mode] if options.mode else list(_MODES)
    folder = Path(tempfile.mkdtemp(prefix="jn-soak-"))
    print(f"Seed {options.seed}, in {folder}. With the default counts it takes five to ten minutes.", flush=True)
    shares = math.ceil(options.faults / len(modes)), math.ceil(options.jobs / len(modes))
    with ProcessPoolExecutor(len(modes)) as pool:  # Side by side, as a night is spent mostly waiting out its faults.
        nights = [pool.submit(_soak, folder / mode, options.seed, mode, *shares) for mode in modes]
    outcomes = [night.result() for night in nights]
    for mode, outcome in zip(modes, outcomes, strict=True):
        _show(mode, outcome)
    totals = ("faults", "troubles", "jobs started")
    faults, troubles, jobs = (sum(outcome.figures[name] for outcome in outcomes) for name in totals)
    violations = sum(len(outcome.violations) for outcome in outcomes)
    amounts = f"{faults:,} faults and {troubles:,} troubles over {jobs:,} jobs"
    print(f"\nSeed {options.seed}: {amounts}, {violations:,} violations.")
    if violations:
        sys.exit(f"The logs, journals and sightings are kept in {folder}.")
    shutil.rmtree(folder)


def _soak(folder, seed, mode, faults, jobs):
    folder.mkdir()
    logging.basicConfig(filename=folder / "faults.log", level=logging.DEBUG, format="%(asctime)s %(message)s")
    began = time.monotonic()
    outcome = run_night(folder, seed, mode == "harsh", faults, jobs)
    outcome.figures["seconds"] = round(time.monotonic() - began)
    (folder / "violations").write_text("".join(f"{violation}\n" for violation in outcome.violations))
    return outcome


def _show(mode, outcome):
    print(f"\n{mode.capitalize()}: {_MODES[mode]}.")
    for name, figure in outcome.figures.items():
        print(f"  {figure:>7,}  {name}")
    print("  Faults:", ", ".join(f"{kind} {count}" for kind, count in sorted(outcome.faults.items())))
    print("  Troubles:", ", ".join(f"{kind} {count}" for kind, count in sorted(outcome.troubles.items())))
    for violation in outcome.violations[:_MOST_SHOWN]:
        print("  VIOLATION", violation)


if __name__ == "__main__":
    main()
