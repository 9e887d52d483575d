"""The times that commands show."""

import re


def test_every_time_says_its_zone(cluster):
    cluster.start()
    jobs = {"job": {"command": "true"}}
    file = cluster.write({"name": "night", "schedule": {"cron": "0 0 29 2 *", "timezone": "Asia/Tokyo"}, "jobs": jobs})
    cluster.jobnet("schedule", "add", file)
    run = cluster.wait(cluster.jobnet("schedule", "run", "night").stdout.strip()).id

    def zones(*command):
        return set(re.findall(r"\d\d:\d\d(?::\d\d)? *(\S*)", cluster.jobnet(*command, env={"TZ": "XYZ-3"}).stdout))

    assert zones("runs") == zones("status", run) == zones("history", run) == {"XYZ"}
    assert zones("schedule", "list") == {"JST"}
