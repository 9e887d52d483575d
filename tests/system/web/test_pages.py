import re
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from jobnet_manager.ui.web.graph import lay_out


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
    cluster.wait(cluster.client.submit(cluster.write("jobs: {a: {command: 'true'}}", "backup")))
    cluster.await_counts(run, succeeded=59, failed=1, pending=1)

    assert names_listed(web, "/runs", name="", state="", date="") == ["backup", "Sales"]
    assert names_listed(web, "/runs", name=" sal") == names_listed(web, "/runs", name=run) == ["Sales"]
    assert names_listed(web, "/runs", state="wrong") == ["Sales"]
    assert names_listed(web, "/runs", state="succeeded", date=cluster.client.summary(run).date) == ["backup"]
    assert names_listed(web, "/runs", date="1999-01-01") == []

    pages = [names_listed(web, f"/runs/{run}", page=page) for page in (1, 2, 3)]
    assert [len(page) for page in pages] == [50, 11, 0]
    assert pages[0] + pages[1] == list(cluster.states(run))
    assert names_listed(web, f"/runs/{run}", state="wrong") == ["store[57]/load"]
    assert names_listed(web, f"/runs/{run}", state="pending") == ["last"]
    assert names_listed(web, f"/runs/{run}", path="store[3]") == ["store[3]/load"]
    assert 'Did you mean \\"failed\\"' in web.api.get("/runs", params={"state": "faild"}).text


@st.composite
def jobnets(draw):
    """Each unit's predecessors, which may come later in the file."""
    order = draw(st.permutations(range(draw(st.integers(1, 12)))))
    after = {unit: draw(st.sets(st.sampled_from(order[:n]))) if n else () for n, unit in enumerate(order)}
    return [sorted(after[unit]) for unit in sorted(after)]


@settings(max_examples=50)
@given(jobnets())
def test_a_graph_flows_to_the_right_with_no_box_over_another_or_over_an_edge(after):
    graph = lay_out(after)
    width, height = graph.box_width, graph.box_height
    assert all(0 <= x <= graph.width - width and 0 <= y <= graph.height - height for x, y in graph.corners)
    assert all(x != a or abs(y - b) > height for (x, y), (a, b) in combinations(graph.corners, 2))
    assert set(graph.edges) == {(earlier, unit) for unit, own in enumerate(after) for earlier in own}
    for (earlier, later), path in graph.edges.items():
        assert graph.corners[earlier][0] + width < graph.corners[later][0]
        for right, level in re.findall(r"H(\d+)C\d+ (\d+)", path)[1:]:
            assert not any(x + width == int(right) and y <= int(level) <= y + height for x, y in graph.corners)
