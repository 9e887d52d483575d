"""Many nights of chaos, side by side: `python -m tests.system.faults.soak`.

Each night has a cluster and a seed of its own and at most 500 faults, so memory is bounded and time grows only as the
faults do. Each prints a line of figures that add up. A violation exits 1 and keeps its night's folder.
"""

import argparse
import logging
import math
import os
import random
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from tests.system.faults.chaos.night import MODES, Outcome, run_night

_FAULTS_A_NIGHT = 500
_MOST_SHOWN = 20
_IN_A_LINE = {
    "faults": "faults",
    "on_work": "faults on a job's host, or on what serves it, while it ran",
    "failovers": "failovers",
    "restores": "restores",
    "troubles": "troubles",
    "jobs": "jobs started",
    "files": "files delivered to the schedule",
    "violations": "violations",
    "seconds": "seconds",
}


def main():
    options = _parse()
    modes = options.mode or list(MODES)
    rounds = math.ceil(options.faults / _FAULTS_A_NIGHT / len(modes))
    faults = math.ceil(options.faults / rounds / len(modes))
    plans = [(options.seed + number, mode) for number in range(rounds) for mode in modes]
    print(f"{len(plans)} nights of {faults} faults, from seed {options.seed}.", flush=True)
    outcomes = {mode: [] for mode in modes}
    with ProcessPoolExecutor(options.at_once, max_tasks_per_child=1) as pool:
        nights = {pool.submit(_soak, *plan, faults, faults * options.jobs_per_fault): plan for plan in plans}
        for night in as_completed(nights):
            (seed, mode), outcome = nights[night], night.result()
            outcomes[mode].append(outcome)
            print(f"night mode={mode} seed={seed} {_line([outcome])}", *outcome.violations, sep="\n  ", flush=True)
    for mode, own in outcomes.items():
        _show(mode, own)
    everything = [outcome for own in outcomes.values() for outcome in own]
    print(f"\ntotal nights={len(everything)} {_line(everything)}")
    sys.exit(any(outcome.violations for outcome in everything))


def _parse():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=random.randrange(10**6), help="of each mode's first night; the next count on")
    add("--mode", choices=MODES, action="append", help="only this one, or these")
    add("--faults", type=_positive, default=1500, help="at least this many, shared among the modes")
    add("--jobs-per-fault", type=_positive, default=5, help="at least this many start")
    add("--at-once", type=_positive, default=3 * os.cpu_count(), help="nights, which mostly wait out their faults")
    return parser.parse_args()


def _positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return int(text)


def _soak(seed, mode, faults, jobs):
    folder, began = Path(tempfile.mkdtemp(prefix=f"jn-{mode}-{seed}-")), time.monotonic()
    logging.basicConfig(filename=folder / "faults.log", format="%(asctime)s %(message)s")
    logging.getLogger("chaos").setLevel(logging.DEBUG)
    try:
        outcome = run_night(folder, seed, mode, faults, jobs)
    except Exception:  # The other nights still count.
        outcome = Outcome([f"the night broke off: {traceback.format_exc()}"], {}, Counter(), Counter())
    outcome.figures.update(violations=len(outcome.violations), seconds=round(time.monotonic() - began))
    if not outcome.violations:
        shutil.rmtree(folder)
        return outcome
    (folder / "violations").write_text("".join(f"{violation}\n" for violation in outcome.violations))
    shown = [f"VIOLATION {violation}" for violation in outcome.violations[:_MOST_SHOWN]]
    return outcome._replace(violations=[*shown, f"The logs, journals and sightings are kept in {folder}."])


def _added(counts):
    total = Counter()
    for own in counts:
        total.update(own)
    return total


def _line(outcomes):
    figures = _added(outcome.figures for outcome in outcomes)
    return " ".join(f"{short}={figures[name]}" for short, name in _IN_A_LINE.items())


def _show(mode, outcomes):
    print(f"\n{mode.capitalize()}: {MODES[mode]}.")
    for name, figure in _added(outcome.figures for outcome in outcomes).items():
        print(f"  {figure:>7,}  {name}")
    for part in ("faults", "troubles"):
        counts = _added(getattr(outcome, part) for outcome in outcomes)
        print(f"  {part.capitalize()}:", ", ".join(f"{kind} {count}" for kind, count in sorted(counts.items())))


if __name__ == "__main__":
    main()
