"""Local servers that receive real notices."""

import json
import threading
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.processes import free_port
from tests.support.waiting import eventually

SECRET = "hunter2token"


class Webhook(ThreadingHTTPServer):
    """It answers with each of `statuses` in turn, and then with `status`. While `answering` is clear, it hangs."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://bot:{SECRET}@127.0.0.1:{self.server_port}/{SECRET}?rto=50"
        self.statuses, self.status = [], 200
        self.tries, self.received = [], []
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def await_notices(self, count):
        eventually(lambda: len(self.received) >= count)
        return self.received

    def handle_error(self, request, client_address):
        """A worker that was killed has hung up."""

    def close(self):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hook, notice = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        hangs = not hook.answering.is_set()
        hook.tries.append(notice)
        hook.answering.wait()
        status = 504 if hangs else hook.statuses.pop(0) if hook.statuses else hook.status
        if status == 200:
            hook.received.append(notice)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(self.path.encode())

    def log_message(self, *arguments):
        pass


class MailServer:
    def __init__(self):
        self.received, self.unknown = [], set()
        self._controller = Controller(self, hostname="127.0.0.1", port=free_port(), ready_timeout=60)
        self._controller.start()
        self.url = f"mailto://127.0.0.1:{self._controller.port}?from=jobnet@example.com&to=ops@example.com"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def close(self):
        self._controller.stop()
