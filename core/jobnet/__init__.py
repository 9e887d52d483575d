"""jobnet's Python client, and what manager and agent share."""

from typing import TYPE_CHECKING

from jobnet.errors import BrokerError, Forbidden, InputError, JobnetError

if TYPE_CHECKING:
    from jobnet.client import Client

__all__ = ["BrokerError", "Client", "Forbidden", "InputError", "JobnetError"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that an agent's keeper does not carry redis-py.
    if name == "Client":
        from jobnet.client import Client

        return Client
    raise AttributeError(f"module 'jobnet' has no attribute {name!r}")
