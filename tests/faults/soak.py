"""A long night of chaos in each mode: `python -m tests.faults.soak`. A violation exits 1 and keeps the folder."""

import argparse
import logging
import math
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.chaos.night import run_night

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
    logging.basicConfig(filename=folder / "faults.log", level=logging.DEBUG, format="%(asctime)s %(message)s")
    print(f"Seed {options.seed}, in {folder}")
    shares = math.ceil(options.faults / len(modes)), math.ceil(options.jobs / len(modes))
    outcomes = [_soak(folder / mode, options.seed, mode, *shares) for mode in modes]
    faults, jobs = (sum(outcome.figures[name] for outcome in outcomes) for name in ("faults", "jobs started"))
    violations = sum(len(outcome.violations) for outcome in outcomes)
    print(f"\nSeed {options.seed}: {faults:,} faults over {jobs:,} jobs, {violations:,} violations.")
    if violations:
        sys.exit(f"The logs, journals and sightings are kept in {folder}.")
    shutil.rmtree(folder)


def _soak(folder, seed, mode, faults, jobs):
    print(f"\n{mode.capitalize()}: {_MODES[mode]}.", flush=True)
    folder.mkdir()
    began = time.monotonic()
    outcome = run_night(folder, seed, mode == "harsh", faults, jobs)
    for name, figure in (outcome.figures | {"seconds": round(time.monotonic() - began)}).items():
        print(f"  {figure:>7,}  {name}")
    print("  Faults:", ", ".join(f"{kind} {count}" for kind, count in sorted(outcome.faults.items())))
    (folder / "violations").write_text("".join(f"{violation}\n" for violation in outcome.violations))
    for violation in outcome.violations[:_MOST_SHOWN]:
        print("  VIOLATION", violation)
    return outcome


if __name__ == "__main__":
    main()
