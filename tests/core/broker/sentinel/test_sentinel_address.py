import pytest

from jobnet.broker.transport.address import Address
from jobnet.errors import InputError

URL = "rediss+sentinel://ops:s3cret%2F@a:1,B,[::1]/main/2?sentinel_username=watch&sentinel_password=s3cret+%26"


def test_a_url_is_taken_apart_and_each_login_goes_only_where_it_belongs():
    address = Address.parse(URL)
    assert (str(address), address.database) == ("a:1,b:26379,[::1]:26379/main", 2)
    node, sentinel = address.of_node(address.sentinels[0]).options, address.of_sentinel(address.sentinels[0]).options
    assert (node["username"], node["password"], node["db"]) == ("ops", "s3cret/", 2)
    assert (sentinel["username"], sentinel["password"], "db" in sentinel) == ("watch", "s3cret+&", False)
    assert node["connection_class"].__name__ == sentinel["connection_class"].__name__ == "SSLConnection"
    assert "s3cret" not in repr(address)


def test_the_nodes_password_is_never_sent_to_a_sentinel():
    address = Address.parse("redis+sentinel://:s3cret@a,b,c/main")
    assert "password" not in address.of_sentinel(address.sentinels[0]).options


def test_a_hosts_url_has_its_own_login_for_both_and_no_other_secret():
    url = Address.parse(f"{URL}&ssl_password=s3cret&ssl_ca_path=/etc/ca").url_for("me", "new")
    query = "ssl_ca_path=/etc/ca&sentinel_username=me&sentinel_password=new"
    assert url == f"rediss+sentinel://me:new@a:1,B,[::1]/main/2?{query}"


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("redis+sentinel://:s3cret@a,b,c", "is not valid. Write redis.sentinel://"),
        ("redis+sentinel://:s3/cret@a,b,c/main", "is not valid"),
        ("redis+sentinel://:s3cret@a,,c/main", "is not valid"),
        ("redis+sentinel://:s3cret@a,b,c:port/main", "is not valid"),
        ("redis+sentinel://:s3cret@a,b,c/main/db", "is not valid"),
        ("redis+sentinel://a,b,c/main?sentinel_password=s3@cret", "is not valid"),
        ("sentinel://:s3cret@a,b,c/main", "is not valid. Write redis.sentinel://"),
        ("redis+sentinel://:s3cret@a/main", "all its sentinels, at least three"),
        ("redis+sentinel://:s3cret@a,b,A:26379/main", "all its sentinels, at least three"),
        ("redis+sentinel://:s3cret@a,b,c/main?ssl_cert_reqs=none", "would not use TLS"),
    ],
)
def test_a_bad_url_is_refused_without_being_shown(url, message):
    with pytest.raises(InputError, match=message) as raised:
        Address.parse(url)
    assert "cret" not in str(raised.value)
