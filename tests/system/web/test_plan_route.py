from jobnet.client.schedules import Schedules


def test_the_api_gives_the_plan_of_a_date(cluster, web):
    cluster.start()
    schedule = {"cron": "0 22 * * *", "timezone": "UTC"}
    night = {"schedule": schedule, "jobs": {"j": {"command": "true", "estimate": "90m"}}}
    Schedules(cluster.client).add(cluster.write(night, "night"))
    plan = web.api.get("/api/plan", params={"date": "2099-03-31"}).json()
    assert (plan["date"], plan["ends_at"]) == ("2099-03-31", "2099-03-31T23:30:00Z")
    assert [(run["name"], run["state"]) for run in plan["runs"]] == [("night", "planned")]
    assert web.api.get("/api/plan", params={"date": "soon"}).status_code == 400
