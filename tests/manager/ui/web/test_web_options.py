import re
import socket
import subprocess

import pytest

from jobnet.errors import InputError
from jobnet.model.access import Role
from jobnet_manager.ui.web.listening import listen, tls_context
from jobnet_manager.ui.web.provider import Provider
from tests.support.certificates import make_certificate

OIDC = "oidc:\n  issuer: https://login.example.com\n  client: jobnet\n"


def provider_of(folder, text):
    (folder / "web.yaml").write_text(text)
    return Provider.from_file(folder / "web.yaml")


def test_connections_send_small_answers_at_once():
    with listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        connection, _ = listener.accept()
        with connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_bad_certificate_or_key_is_named(folder):
    (certificate, key), (_, other_key) = make_certificate(folder / "one"), make_certificate(folder / "other")
    subprocess.run(["openssl", "pkey", "-in", key, "-aes128", "-passout", "pass:word", "-out", folder / "locked.key"])
    assert tls_context(certificate, key) and not tls_context(None, None)
    for files, words in {
        (certificate, None): "go together",
        (certificate, folder / "missing.key"): "missing.key",
        (certificate, other_key): "its own private key",
        (key, certificate): "its own private key",
        (certificate, folder / "locked.key"): "has a passphrase",
    }.items():
        with pytest.raises(InputError, match=words):
            tls_context(*files)


def test_a_user_has_the_highest_role_of_their_groups_and_only_where_that_role_is_given(folder):
    roles = "{all: viewer, a: {role: operator, projects: a}, b: {role: operator, projects: [b]}, ops: operator}"
    keys = provider_of(folder, f"{OIDC}  roles: {roles}").keys
    callers = [keys.caller("ann@", groups) for groups in (["all"], ["all", "a"], ["b", "a", "x"], ["a", "ops"])]
    assert [(caller.role, caller.projects) for caller in callers] == [
        (Role.VIEWER, None),
        (Role.OPERATOR, ("a",)),
        (Role.OPERATOR, ("a", "b")),
        (Role.OPERATOR, None),
    ]
    assert keys.caller("ann@", ["x"]) is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{OIDC}  roles: {{ops: root}}", '4: `role` must be one of viewer, operator, deployer, admin, not "root"'),
        (f"{OIDC}  roles: {{}}", "names no group"),
        (f"{OIDC}  roles:\n    ops:\n      role: admin\n      projects:\n", "has an empty `projects`"),
        (f"{OIDC}  roles: {{ops: admin}}\n  client_secret: x", 'Did you mean "client_secret_file"?'),
        (f"{OIDC}  roles: {{ops: admin}}\n  client_secret_file: missing", "missing"),
        (f"{OIDC.replace('https', 'http')}  roles: {{ops: admin}}", "Only loopback may be http"),
        ("url: https://example.com/jobnet", "with no path"),
    ],
)
def test_a_mistake_in_the_file_is_named(folder, text, words):
    with pytest.raises(InputError, match=re.escape(words)):
        provider_of(folder, text)
