"""A real redis-server with the settings that a manager asks for."""

import redis

from jobnet.broker.preflight import DURABLE
from tests.support.processes import Service, free_port
from tests.support.waiting import eventually


class RedisServer(Service):
    """On a socket in its folder, or with `tcp` on a free loopback port. `settings` add to redis.conf."""

    def __init__(self, folder, *, tcp=False, password=None, settings=None):
        folder.mkdir(exist_ok=True)
        self.folder, self.password, self.socket = folder, password, folder / "redis.sock"
        self.port = free_port() if tcp else 0
        login = f":{password}@" if password else ""
        self.url = f"redis://{login}127.0.0.1:{self.port}" if tcp else f"unix://{login}{self.socket}"
        own = {"port": self.port, "bind": "127.0.0.1", "unixsocket": self.socket, "dir": folder, "save": '""'}
        everything = DURABLE | own | ({"requirepass": password} if password else {}) | (settings or {})
        (folder / "redis.conf").write_text("".join(f"{name} {value}\n" for name, value in everything.items()))
        super().__init__(["redis-server", folder / "redis.conf"], folder / "redis.log")
        self.client = redis.Redis(unix_socket_path=str(self.socket), password=password, protocol=2, retry=None)
        """For looking behind jobnet's back."""

    def start(self):
        super().start()
        eventually(self._answers)
        return self

    def _answers(self):
        if not self.is_alive:
            raise RuntimeError(self.log)
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False
