"""The former path of `service.output_server`."""

from jobnet_agent.service.output_server import read_piece

__all__ = ["read_piece"]
