"""Hosts' own logins, made by the real command."""

import redis

ADMIN_PASSWORD = "admin-s3cret"


def login(cluster, host):
    done = cluster.jobnet("credentials", host)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def connect(url):
    """What someone who has taken a host can do with its login."""
    return redis.Redis.from_url(url, protocol=2, driver_info=None)
