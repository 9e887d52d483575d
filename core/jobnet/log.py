"""The one logger, whose name the manual gives to programs that use the client."""

import logging

log = logging.getLogger("jobnet")
