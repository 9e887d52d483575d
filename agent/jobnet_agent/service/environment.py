"""What the agent passes on of its environment."""

from jobnet.environment import given_environment


def host_environment() -> dict[str, str]:
    """All but the agent's own settings. Those hold the broker's password, which no job may see."""
    return {name: value for name, value in given_environment().items() if not name.startswith("JOBNET_")}
