"""Which way a client goes to its cluster, and where a token may be sent."""

import os

import pytest

from jobnet import Client, InputError
from jobnet.client.remote.logins import ServerLogin, find_login, forget_login, login_file, save_login, server_url

SAVED = ServerLogin("https://saved.example", "saved-token", "/etc/saved.pem")
NAMED = {"JOBNET_SERVER": "https://named.example", "JOBNET_TOKEN": "named-token"}


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"XDG_CONFIG_HOME": str(tmp_path)})
    return os.environ


def test_a_named_broker_wins_over_a_named_server_and_that_over_the_login(environment):
    assert find_login() is None
    save_login(SAVED)
    assert find_login() == SAVED
    environment |= NAMED
    assert find_login() == ServerLogin("https://named.example", "named-token")
    assert find_login(broker="redis://option") is None
    for variable in ("JOBNET_BROKER", "JOBNET_BROKER_FILE"):
        environment[variable] = "named"
        assert find_login() is None
        assert find_login(server="https://passed.example", token="t") == ServerLogin("https://passed.example", "t")
        del environment[variable]


def test_the_saved_token_goes_to_its_own_server_alone(environment):
    save_login(SAVED)
    assert find_login(server="HTTPS://Saved.example:443/") == SAVED
    for other in ("https://saved.example:8443", "https://saved.example/other", "https://saved.example.org"):
        with pytest.raises(InputError, match=f"There is no token for {other}. Set JOBNET_TOKEN"):
            find_login(server=other)
    environment["JOBNET_TOKEN"] = "another"
    assert find_login() == ServerLogin(SAVED.server, "another", SAVED.ca_file)


def test_a_job_never_uses_the_login_of_its_account(environment):
    save_login(SAVED)
    environment["JOBNET_RUN"] = "k3v9w2xq7d"
    with pytest.raises(InputError, match="Inside a job there is no default broker"):
        Client()
    with pytest.raises(InputError, match="There is no token"):
        Client(server=SAVED.server)
    environment |= NAMED
    assert Client().address == "https://named.example"


def test_a_server_itself_ignores_logins(environment):
    save_login(SAVED)
    environment |= NAMED
    assert Client.on_broker().server is None


def test_a_token_is_never_passed_over_for_a_broker(environment):
    environment["JOBNET_BROKER"] = "redis://named"
    with pytest.raises(InputError, match="A token needs its server"):
        Client(token="a-viewers")
    with pytest.raises(InputError, match="not both"):
        Client("redis://option", token="a-viewers")


def test_the_file_is_private_and_is_refused_once_it_is_not():
    save_login(SAVED)
    assert [(path.name, path.stat().st_mode & 0o777) for path in login_file().parent.iterdir()] == [
        ("login.json", 0o600)
    ]
    login_file().chmod(0o644)
    with pytest.raises(InputError, match="chmod 600"):
        find_login()
    save_login(SAVED)
    assert find_login() == SAVED
    login_file().write_text("{")
    with pytest.raises(InputError, match=r"is damaged\. Run `jobnet login URL` again"):
        find_login()
    assert (forget_login(), forget_login(), find_login()) == (True, False, None)


@pytest.mark.parametrize("url", ["http://127.0.0.1:8080", "http://localhost", "http://[::1]:1/jobnet", "https://a.b"])
def test_plain_http_is_for_loopback(url):
    assert server_url(f" {url}/\n") == url


@pytest.mark.parametrize("host", ["192.0.2.1", "127.0.0.1.example", "localhost.example", "0.0.0.0", "[2001:db8::1]"])
def test_plain_http_is_for_no_other_host(host):
    with pytest.raises(InputError, match="over plain HTTP only to this machine"):
        server_url(f"http://{host}:8080")


@pytest.mark.parametrize(
    "url",
    [
        "secret",
        "a.b:8443",
        "redis://secret",
        "https://:secret@a.b",
        "https://a.b?secret",
        "https://a.b:secret",
        "http://",
    ],
)
def test_a_broken_url_is_refused_and_not_shown(url):
    with pytest.raises(InputError, match="URL is not valid") as refusal:
        server_url(url)
    assert "secret" not in str(refusal.value)


def test_a_token_that_fits_no_header_is_refused_and_not_shown():
    with pytest.raises(InputError, match="not a token") as refusal:
        Client(server="https://a.b", token="secret\nHost: other")
    assert "secret" not in str(refusal.value) + repr(ServerLogin("https://a.b", "secret"))
