"""What a job that was written for JP1/AJS3 expects in its environment. An `AJSNETNAME` in `env` asks for it."""

from jobnet.model.resolution import CannotStart, ResolvedJob
from jobnet.model.states import Reason
from jobnet.text import listed

MACRO_PREFIX = "AJS2"
NOT_SET = "not-set"
"""Stands in `vars` for a macro variable that each run must give. It passes as a host's or a class's name."""


def add_jp1_variables(resolved: ResolvedJob, path: str, local_host: str) -> ResolvedJob:
    env = resolved.env
    if "AJSNETNAME" not in env:
        return resolved
    if unset := [name for name, value in env.items() if value == NOT_SET and name.startswith(MACRO_PREFIX)]:
        raise CannotStart(
            Reason.SPAWN_ERROR,
            f"This run has no value for {listed(unset)}. Submit it with --set {unset[0]}=…, or give one in `vars`.",
        )
    resolved.env = {
        "AJSENV": "YES",
        "AJSJOBNAME": f"{env['AJSNETNAME']}/{path}",
        "AJSHOST": local_host,
        "AJSEXECID": env["JOBNET_RUN"],
        "AJSEXDATE": env["JOBNET_DATE"].replace("-", "/"),
    } | env
    return resolved
