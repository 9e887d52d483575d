"""What a client makes of a server, or a proxy, that does not answer as it should."""

import socket
import ssl
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from jobnet import Client
from jobnet.client.remote.server import ServerAway
from jobnet.errors import BrokerAway, BrokerUnfit, Forbidden, InputError, JobnetError, NoManager
from tests.support.certificates import make_certificate

LINES = {"Content-Type": "application/x-ndjson"}
WHOLE = '\n\n{"value": "one\u2028manager"}\n{"done": true}\n'.encode()


class Canned(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.heard.append((self.command, self.headers["Authorization"]))
        status, headers, body = self.server.reply
        if status:
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    do_CONNECT = do_POST

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve():
    """Starts servers that give one reply to everything. With no status, they hang up."""

    def start(status=200, headers=LINES, body=WHOLE, certificate=None):
        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Canned))
        server.reply, server.heard = (status, headers, body), []
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        if certificate:
            tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            tls.load_cert_chain(*certificate)
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


def client_of(url, **more):
    return Client(server=url, token="secret", **more)


@pytest.mark.parametrize(
    "reply", [(None,), (200, LINES, b""), (200, LINES, b'{"value": "Paused."}\n{"do'), (504, {}, b"<html>")]
)
def test_a_change_whose_reply_is_lost_is_sent_once_and_said_to_be_in_doubt(serve, reply):
    server = serve(*reply)
    with pytest.raises(BrokerAway, match="may or may not have been made"):
        client_of(server.url).pause()
    assert len(server.heard) == 1
    with pytest.raises(BrokerAway) as away:
        client_of(server.url).manager()
    assert "may or may not" not in str(away.value)


def test_a_change_that_never_left_is_not_in_doubt():
    refused = r"^Cannot reach the server at http://127.0.0.1:\d+: Connection refused\.$"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # It does not listen, and keeps the port from any server that would.
        with pytest.raises(BrokerAway, match=refused):
            client_of(f"http://127.0.0.1:{deaf.getsockname()[1]}").pause()


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        ((503, {"Jobnet-Error": "NoManager"}, b'{"detail": "None is up."}'), NoManager, "^None is up.$"),
        ((200, LINES, b'\n{"error": "InputError", "detail": "Late."}\n'), InputError, "^Late.$"),
        ((401, {}, b""), Forbidden, "does not accept this token"),
        ((404, {}, b'{"detail": "Not Found"}'), BrokerUnfit, "is not `jobnet web`, or is of a release before"),
        ((200, {"Content-Type": "text/html"}, b"<html>"), BrokerUnfit, "is not `jobnet web`"),
        ((200, LINES, b'{"value": 1}\n'), BrokerUnfit, "cannot be read"),
        ((413, {}, b""), InputError, "Send less"),
        ((500, {}, b""), ServerAway, "answered 500"),
    ],
)
def test_each_failure_has_its_class_and_its_words(serve, reply, kind, words):
    with pytest.raises(JobnetError, match=words) as failure:
        client_of(serve(*reply).url).manager()
    assert type(failure.value) is kind


def test_a_redirect_is_not_followed(serve):
    elsewhere = serve()
    with pytest.raises(BrokerUnfit, match=f"redirects to {elsewhere.url}, and a token is not sent on"):
        client_of(serve(307, {"Location": f"{elsewhere.url}/api/operations/cluster/manager"}).url).manager()
    assert not elsewhere.heard


def test_a_proxy_from_the_environment_never_sees_a_token(serve, monkeypatch):
    proxy = serve(502)
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.setenv(name, proxy.url)
    monkeypatch.setenv("no_proxy", "")

    assert client_of(serve().url).manager() == "one\u2028manager"
    assert not proxy.heard
    with pytest.raises(BrokerAway, match="Cannot reach"):
        client_of("https://jobnet.invalid").manager()
    assert proxy.heard == [("CONNECT", None)]


def test_a_private_authority_is_trusted_only_when_named(serve, tmp_path):
    certificate, key = make_certificate(tmp_path / "server")
    server = serve(certificate=(certificate, key))

    with pytest.raises(BrokerUnfit, match=r"cannot be trusted: self.signed certificate\. .* JOBNET_CA_FILE"):
        client_of(server.url).manager()
    with pytest.raises(InputError, match="none in PEM form"):
        client_of(server.url, ca_file=key).manager()
    assert not server.heard
    assert client_of(server.url, ca_file=certificate).manager()
