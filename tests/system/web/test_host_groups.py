import re


def test_groups_are_shown_and_a_priority_is_changed(cluster, web):
    cluster.start({"app1": {"max_running": 0}}, config={"groups": {"app": ["app1", "app2"]}})
    run = cluster.submit({"job": {"exec_agent": "app", "command": "true"}})

    changed = web.api.post(f"/api/runs/{run}/priority", json={"path": "job", "to": -7})

    assert changed.json() == {"id": run, "message": "job now has priority -7."}
    assert "from -100 to 100" in web.api.post(f"/api/runs/{run}/priority", json={"to": 101}).json()["detail"]
    [job] = web.api.get(f"/api/runs/{run}").json()["jobs"]
    assert (job["state"], job["host"], job["group"], job["priority"]) == ("pending", None, "app", -7)
    assert web.api.get("/api/groups").json()[0]["members"] == {"app1": "ready", "app2": "offline"}
    assert "app1, app2 (offline)" in re.sub("<.*?>", "", web.api.get("/hosts").text)
    page = web.api.get(f"/runs/{run}", params={"path": "job"}).text
    assert "app1 has 0 of 0 running." in page
    assert "Change the priority of job" in page
