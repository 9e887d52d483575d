"""`pytest --by-server`: each command that a test runs on a `Cluster` goes through `jobnet web`, with no broker."""

from tests.support.processes import BIN, Service
from tests.support.web_server import TOKEN, TOKENS, announced_url

_SERVICES = {"manager", "up", "web"}
_servers = {}
"""By the URL of a cluster's broker: the cluster, and its server once a command has needed one."""
is_on = False


def name():
    """What a test's own client is to call itself, so that it and the commands are one actor in histories."""
    return "web" if is_on else None


def register(cluster):
    _servers[cluster.url] = cluster, None


def environment(arguments, env):
    """That of a command, which is left as it is unless the option is given and it names a cluster's own broker."""
    if not is_on or (url := env.get("JOBNET_BROKER")) not in _servers or (arguments and arguments[0] in _SERVICES):
        return env
    cluster, server = _servers[url]
    if not server:
        command = [BIN / "jobnet", "web", "--listen", "127.0.0.1:0"]
        server = Service(command, cluster.folder / "by-server.log", TOKENS | {"JOBNET_BROKER": url}).start()
        _servers[url] = cluster, server
    rest = {name: value for name, value in env.items() if name != "JOBNET_BROKER"}
    return rest | {"JOBNET_SERVER": announced_url(server), "JOBNET_TOKEN": TOKEN}


def stop(cluster):
    if server := _servers.pop(cluster.url, (None, None))[1]:
        server.kill()
        assert "Traceback" not in server.log, server.log
