"""What stands between a browser and the web server: a tunnel's near end, or a proxy that ends TLS."""

import socket
import ssl
import threading
from contextlib import suppress
from select import select
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class Tunnel(ThreadingTCPServer):
    """Passes bytes to `self.target`, a server's URL. It adds no header, so the server is told nothing of TLS."""

    daemon_threads = True

    def __init__(self, target=None, certificate_and_key=None):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target, self.tls = target, None
        if certificate_and_key:
            self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            self.tls.load_cert_chain(*certificate_and_key)
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Relay(BaseRequestHandler):
    def handle(self):
        target = urlsplit(self.server.target)
        with suppress(OSError), socket.create_connection((target.hostname, target.port)) as far:
            tls = self.server.tls
            with tls.wrap_socket(self.request, server_side=True) if tls else self.request as near:
                other = {near: far, far: near}
                while True:
                    for ready in select(list(other), [], [])[0]:
                        if not (data := ready.recv(65_536)):  # More than a TLS record, so none is left half read.
                            return
                        other[ready].sendall(data)
