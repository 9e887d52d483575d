"""Reading the agent's file. The libraries that check it take 10 MB, so the agent leaves that to another process."""

import pickle
import subprocess
import sys
from pathlib import Path

from jobnet.errors import InputError, JobnetError
from jobnet.text import suggestion
from jobnet_agent.rules.config import HostConfig

_MOST_S = 30


def read_config_apart(host: str, config: Path | None, cluster: Path | None) -> HostConfig:
    """`read_config`, for a process that is to stay small."""
    command, request = [sys.executable, "-P", "-m", __name__], pickle.dumps((host, config, cluster))
    try:
        reader = subprocess.run(command, input=request, stdout=subprocess.PIPE, start_new_session=True, timeout=_MOST_S)
    except OSError as error:
        raise JobnetError(f"Cannot start the process that reads it: {error.strerror}.") from None
    except subprocess.TimeoutExpired:
        raise JobnetError(f"Reading it took over {_MOST_S} s. Send SIGHUP again.") from None
    if reader.returncode:
        raise JobnetError(f"The process that reads it ended with status {reader.returncode}.")
    found: HostConfig | str = pickle.loads(reader.stdout)
    if isinstance(found, str):
        raise InputError(found)
    return found


def read_config(host: str, config: Path | None, cluster: Path | None) -> HostConfig:
    """From the host's own file or from a cluster file. With neither, the defaults."""
    from jobnet.files.agent_file import AgentFile
    from jobnet.files.validation import load

    if not cluster:
        own = load(AgentFile, config) if config else AgentFile()
    elif config:
        raise InputError("Pass --config or --cluster, not both.")
    else:
        from jobnet.files.cluster_file import ClusterFileForAgent

        hosts = load(ClusterFileForAgent, cluster).hosts
        if host not in hosts:
            raise InputError(f"{cluster} has no host {host}.{suggestion(host, hosts) or ' Add it to `hosts`.'}")
        own = hosts[host]
    return HostConfig(own.limits(), own.users, own.max_output)


if __name__ == "__main__":
    try:
        _reply = pickle.dumps(read_config(*pickle.load(sys.stdin.buffer)))
    except InputError as _error:
        _reply = pickle.dumps(str(_error))
    sys.stdout.buffer.write(_reply)
