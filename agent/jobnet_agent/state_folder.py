"""The former path of `state.folder`."""

from jobnet_agent.state.folder import StateFolder

__all__ = ["StateFolder"]
