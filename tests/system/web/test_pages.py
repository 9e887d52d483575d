import re


def names_listed(web, address, **query):
    return re.findall(r'<td class="name"><a href="[^"]+">([^<]+)</a>', web.api.get(address, params=query).text)


def test_the_list_of_runs_marks_one_that_is_held(cluster, web):
    cluster.start_manager()
    run = cluster.submit({"job": {"command": "true"}}, hold=True)
    assert re.search(r"\bheld\b", web.api.get("/runs").text)
    cluster.client.release(run)
    assert not re.search(r"\bheld\b", web.api.get("/runs").text)


def test_runs_and_jobs_are_filtered_and_paged(cluster, web):
    cluster.start()
    each = {"for_each": "1..60", "jobs": {"load": {"command": 'test "$JOBNET_ITEM" != 57'}}}
    run = cluster.submit({"store": each, "last": {"hold": True, "command": "true"}}, name="Sales")
    backup = cluster.wait(cluster.client.submit(cluster.write("jobs: {a: {command: 'true'}}", "backup")))
    cluster.await_counts(run, succeeded=59, failed=1, pending=1)

    assert names_listed(web, "/runs", name="", state="", date="") == ["backup", "Sales"]
    assert names_listed(web, "/runs", name=" sal") == names_listed(web, "/runs", name=run) == ["Sales"]
    assert names_listed(web, "/runs", state="wrong") == ["Sales"]
    assert names_listed(web, "/runs", state="succeeded", date=cluster.client.summary(backup.id).date) == ["backup"]
    assert names_listed(web, "/runs", date="1999-01-01") == []

    pages = [names_listed(web, f"/runs/{run}", page=page) for page in (1, 2, 3)]
    assert [len(page) for page in pages] == [50, 11, 0]
    assert pages[0] + pages[1] == list(cluster.states(run))
    assert names_listed(web, f"/runs/{run}", state="wrong") == ["store[57]/load"]
    assert names_listed(web, f"/runs/{run}", state="pending") == ["last"]
    assert names_listed(web, f"/runs/{run}", path="store[3]") == ["store[3]/load"]
    assert 'Did you mean \\"failed\\"' in web.api.get("/runs", params={"state": "faild"}).text
