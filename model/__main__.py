"""Check the model of the protocol, or show what goes wrong without one of its mechanisms."""

import argparse
import sys

from model import spin
from model.searches import SEARCHES, Search


def check(name: str, search: Search) -> bool:
    """Whether the search keeps every promise, reaches its witnesses and fails without each of its mechanisms."""
    result = spin.search(search.settings)
    if result.broken:
        print(f"FAILED {name}: {result.broken} is broken by these steps.")
        print(*spin.shortest_counterexample(search.settings), sep="\n")
        return False
    print(f"{name}: every promise holds in all {result.states:,} states.", flush=True)
    failures = [f"it never reaches {witness}" for witness in sorted(search.reaches - result.reached)]
    for mechanism, promise in search.needs.items():
        if spin.search(search.settings_without(mechanism)).broken == promise:
            print(f"  Without {mechanism}, {promise} breaks.", flush=True)
        else:
            failures.append(f"{promise} holds even without {mechanism}")
    for failure in failures:
        print(f"FAILED {name}: {failure}.", flush=True)
    return not failures


def main() -> int:
    needed_by = {mechanism: search for search in SEARCHES.values() for mechanism in search.needs}
    parser = argparse.ArgumentParser(prog="python -m model", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--search", choices=SEARCHES, metavar="NAME", help="run only this search")
    choice.add_argument("--without", choices=needed_by, metavar="MECHANISM", help="print a shortest counterexample")
    options = parser.parse_args()
    if options.without:
        print(*spin.shortest_counterexample(needed_by[options.without].settings_without(options.without)), sep="\n")
        return 0
    passed = [check(name, search) for name, search in SEARCHES.items() if options.search in (None, name)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
