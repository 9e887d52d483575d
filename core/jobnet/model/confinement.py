"""A *confined* project is one that the manager's file keeps to certain hosts and accounts."""

from msgspec import Struct


class Confinement(Struct, frozen=True):
    hosts: tuple[str, ...]
    """Hosts and host groups."""
    users: tuple[str, ...]
