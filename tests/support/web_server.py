"""The installed `jobnet web`, on a free port."""

import re

import httpx

from tests.support.processes import BIN, Service
from tests.support.waiting import PATIENCE_S, eventually

TOKEN, READ_TOKEN = "a-token-that-changes-things", "a-token-that-only-reads"
TOKENS = {"JOBNET_WEB_TOKEN": TOKEN, "JOBNET_WEB_READ_TOKEN": READ_TOKEN}


def announced_url(service):
    return eventually(lambda: re.search(r"is at (https?://\S+)\nSign in.*\n", service.log))[1]


def http(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    limits = httpx.Limits(keepalive_expiry=2)  # Or a request could meet the server closing an idle connection.
    return httpx.Client(base_url=url, headers=headers, timeout=PATIENCE_S, limits=limits, trust_env=False)


def signed_in(url, token):
    """A client with a browser's cookie, and the proof that its pages hold."""
    client = http(url)
    assert client.post("/sign-in", data={"token": token}).status_code == 303
    return client, {"Jobnet-Proof": re.search('data-proof="(.+?)"', client.get("/runs").text)[1]}


class Web(Service):
    """`api` is a client with the full token."""

    def __init__(self, cluster, *options, listen="127.0.0.1:0", env=TOKENS):
        command = [BIN / "jobnet", "web", "--listen", listen, *options]
        log = cluster.folder / f"web-{len(cluster.services)}.log"
        super().__init__(command, log, cluster.env | env, cluster.folder)
        cluster.services.append(self.start())
        self.url = announced_url(self)
        self.api = http(self.url, TOKEN)
