"""What masking a secret adds to a job that prints 200 MB. `python -m benchmarks.masking 20` prints 20 MB."""

import random
import statistics
import sys

from benchmarks.report import cluster_of, figure, timed_run

_ROUNDS = 5
_SECRET = "correct-horse-battery-7"
_WORDS = "INFO WARN loaded rows from table orders customer_id committed batch in ms connection closed 2027-03-31"


def log_like(size):
    """Lines of ordinary words, and the secret in one of each thousand."""
    chance, words = random.Random(1), _WORDS.split()
    lines = [f"{n} {' '.join(chance.choices(words, k=10))} {_SECRET * (n % 1000 == 0)}\n" for n in range(20_000)]
    block = "".join(lines).encode()
    return (block * (size // len(block) + 1))[:size]


def main(megabytes=200):
    with cluster_of() as cluster:
        (cluster.folder / "pw").write_text(_SECRET)
        (cluster.folder / "text").write_bytes(log_like(megabytes * 10**6))
        cluster.start({"agent1": {"secrets": {"PW": {"file": "pw"}}}})
        files = [cluster.write({"jobs": {"job": {"command": "cat text", "secrets": own}}}) for own in ([], ["PW"])]
        rounds = []
        for _ in range(_ROUNDS):
            rounds.append([timed_run(cluster, file) for file in files])
            outputs = [*cluster.agents["agent1"].state_dir.glob("output/*/*.log")]
            assert sorted(_SECRET.encode() in output.read_bytes() for output in outputs) == [False, True]
            for output in outputs:
                output.unlink()
    plain, masked = map(statistics.median, zip(*rounds, strict=True))
    measured = f"{masked / plain - 1:+.0%} ({plain:.2f} s to {masked:.2f} s)"
    figure(f"Masking a secret in {megabytes} MB of output", measured, "at most +50%", masked <= 1.5 * plain)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
