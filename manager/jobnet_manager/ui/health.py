"""The cluster's health in words, which commands and pages share."""

from jobnet.client import Health, Problem
from jobnet.text import counted, format_bytes, listed

_MOST_ALERTS = 3


def facts(health: Health) -> dict[str, str]:
    """Sentences, by their subject."""
    standbys = f"Standing by: {listed(health.standbys, 10)}." if health.standbys else "None stands by."
    return {
        "Managers": f"{health.manager or 'None'} leads. {standbys}",
        "Memory": _memory(health),
        "Replicas": _replicas(health),
        **_sentinels(health),
        "Hosts": f"{health.hosts_online:,} of {health.hosts:,} online.",
    }


def _memory(health: Health) -> str:
    memory = health.memory
    if memory.used_bytes is None:
        return memory.outlook
    limit = f" of {format_bytes(memory.limit_bytes)}" if memory.limit_bytes else ""
    return f"The broker uses {format_bytes(memory.used_bytes)}{limit}. {memory.outlook}"


def _replicas(health: Health) -> str:
    if not health.replicas:
        return "The broker does not say." if health.replicas is None else "None."
    return " ".join(
        f"{replica.address} is {f'{replica.lag_seconds}s behind' if replica.online else 'taking its first copy'}."
        for replica in health.replicas
    )


def _sentinels(health: Health) -> dict[str, str]:
    if not (failover := health.failover):
        return {}
    answering = sum(failover.sentinels.values())
    return {"Sentinels": f"{answering} of {len(failover.sentinels)} answer. The primary is {failover.primary}."}


def by_urgency(health: Health, run: str | None = None) -> list[Problem]:
    """The problems to tell someone who is looking at something else. A pause is first, then those of `run`.

    A missing manager is left out, as each view says in its own words what that means for it.
    """
    problems = [problem for problem in health.problems if problem.kind != "no_manager"]
    return sorted(problems, key=lambda problem: (problem.kind != "paused", run is None or problem.run != run))


def alerts(health: Health, run: str | None = None) -> list[Problem]:
    """The first few of `by_urgency`, and where to find the rest."""
    problems = by_urgency(health, run)
    if (rest := len(problems) - _MOST_ALERTS) > 0:
        problems[_MOST_ALERTS:] = [Problem("more", f"`jobnet health` shows {counted(rest, 'more problem')}.")]
    return problems
