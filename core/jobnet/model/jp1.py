"""What a job that was written for JP1/AJS3 expects in its environment. An `AJSNETNAME` in `env` asks for it."""

from jobnet.model.records import RunRecord
from jobnet.text import listed

MACRO_PREFIX = "AJS2"
NOT_SET = "not-set"
"""Stands in `vars` for a macro variable that each run must give. It passes as a host's or a class's name."""


def with_jp1_variables(env: dict[str, str], path: str, run: RunRecord) -> dict[str, str]:
    if "AJSNETNAME" not in env:
        return env
    if unset := [name for name, value in env.items() if value == NOT_SET and name.startswith(MACRO_PREFIX)]:
        raise ValueError(
            f"This run has no value for {listed(unset)}. Submit it with --set {unset[0]}=…, or give one in `vars`."
        )
    job = {"AJSENV": "YES", "AJSJOBNAME": f"{env['AJSNETNAME']}/{path}", "AJSHOST": run.local_host}
    return job | {"AJSEXECID": run.id, "AJSEXDATE": run.date.replace("-", "/")} | env
