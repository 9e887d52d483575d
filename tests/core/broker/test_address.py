import pytest

from jobnet.broker.transport.address import Address, find_url, socket_url
from jobnet.errors import InputError


@pytest.mark.parametrize(
    ("url", "shown", "user", "password", "database"),
    [
        ("redis://broker", "broker:6379", None, None, 0),
        ("REDIS://:s3cret@Broker:7000/", "broker:7000", None, "s3cret", 0),
        ("redis://ops:a%2Fb%3F%23%40%25@broker/3", "broker:6379", "ops", "a/b?#@%", 3),
        ("redis://:at@sign:colon@broker", "broker:6379", None, "at@sign:colon", 0),
        ("redis://broker?username=ops&password=a%2Bb&db=2", "broker:6379", "ops", "a+b", 2),
        ("rediss://:s3cret@[::1]:6380", "::1:6380", None, "s3cret", 0),
        ("unix:///run/me@home/redis.sock", "/run/me@home/redis.sock", None, None, 0),
        ("unix://ops:s3cret@/run/my%20redis.sock?db=1", "/run/my redis.sock", "ops", "s3cret", 1),
    ],
)
def test_a_url_is_taken_apart(url, shown, user, password, database):
    address = Address.parse(url)
    assert (str(address), address.database) == (shown, database)
    assert (address.options.get("username"), address.options.get("password")) == (user, password)
    assert not password or password not in repr(address)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "s3cret",
        "broker:6379",
        "http://:s3cret@broker",
        "redis://:s3cret",
        "redis://:s3cret@",
        "redis://:s3cret@broker:port",
        "redis://:s3cret@broker:70000",
        "redis://:s3cret@broker/nightly",
        "redis://:s3cret@broker?db=nightly",
        "redis://:s3cret@broker..example",
        "redis://:s3cret@[broker",
        "redis://:s3cret@broker\nsecond line",
        "redis://:s3cret\udcff@broker",
        "redis://ops:1/s3cret@broker",
        "redis://ops:1?s3cret@broker",
        "redis://ops:1#s3cret@broker",
        "unix://",
        "unix://run/redis.sock",
        "unix://:a/s3cret@/run/redis.sock",
        "unix://:a@/s3cret@/run/redis.sock",
    ],
)
def test_a_broken_url_is_refused_and_not_shown(url):
    with pytest.raises(InputError, match="URL is not valid") as refusal:
        Address.parse(url)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        (f"redis://broker?ssl_ca_certs={__file__}", "Begin it with rediss://"),
        ("redis://broker?ssl=true", "Begin it with rediss://"),
        ("rediss://broker?ssl_ca_cert=ca.pem", "unknown TLS option. Use ssl_ca_certs"),
        ("rediss://broker?ssl_ca_certs=/nowhere/ca.pem", "Cannot read the file /nowhere/ca.pem"),
        ("rediss://broker?ssl_cert_reqs=maybe", "must be required, optional or none"),
    ],
)
def test_a_mistake_in_the_tls_options_is_named(url, advice):
    with pytest.raises(InputError, match=advice):
        Address.parse(url)


def test_a_url_cannot_change_how_the_broker_is_spoken_to():
    address = Address.parse("redis://broker?protocol=3&socket_timeout=1&path=/a.sock&connection_class=x&port=y")
    assert address.options == {"host": "broker"}


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("redis://ops:s3@cret@broker:7000/2", "redis://me:new@broker:7000/2"),
        ("redis://[::1]?password=s3cret&username=ops&db=2", "redis://me:new@[::1]?db=2"),
        ("rediss://broker?ssl_password=s3cret&ssl_ca_path=/etc/ca", "rediss://me:new@broker?ssl_ca_path=/etc/ca"),
        ("unix:///run/my%20redis.sock", "unix://me:new@/run/my%20redis.sock"),
    ],
)
def test_the_url_for_another_login_keeps_no_secret_of_this_one(url, expected):
    assert Address.parse(url).url_for("me", "new") == expected


def test_any_folder_can_hold_the_socket(tmp_path):
    folder = tmp_path / "夜間 100% #1? @home"
    assert Address.parse(socket_url(folder)).options["path"] == str(folder / "redis.sock")


def test_the_option_beats_the_variable_which_beats_the_file_which_beats_jobnet_up(tmp_path, monkeypatch):
    monkeypatch.delenv("JOBNET_BROKER", raising=False)
    monkeypatch.delenv("JOBNET_BROKER_FILE", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert find_url() == socket_url(tmp_path / "jobnet" / "broker")
    (tmp_path / "url").write_text("\ufeffredis://file \r\n")
    monkeypatch.setenv("JOBNET_BROKER_FILE", str(tmp_path / "url"))
    assert find_url() == "redis://file"
    monkeypatch.setenv("JOBNET_BROKER", "redis://variable")
    assert find_url() == "redis://variable"
    assert find_url("redis://option") == "redis://option"
