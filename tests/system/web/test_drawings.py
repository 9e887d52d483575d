"""The graph and the timeline of a run, in a browser."""

import re
from itertools import combinations

import pytest
from playwright.sync_api import expect

from jobnet.model.times import format_duration
from tests.support.waiting import PATIENCE_S, eventually

SOURCES = ("orders", "stock", "prices", "customers", "payments", "returns")


@pytest.fixture(scope="module")
def cluster(shared_cluster):
    return shared_cluster.start({"agent1": {"max_running": 8}}, config={"resources": {"db": 2}})


def sixty_jobs(**last):
    after = {"open": []}
    for source in SOURCES:
        after |= {
            f"fetch-{source}": ["open"],
            f"clean-{source}": [f"fetch-{source}"],
            f"load-{source}": [f"clean-{source}"],
        }
    after["sales"] = [f"load-{source}" for source in SOURCES]
    stores = {f"store-{number}": ["sales"] for number in range(38)}
    after |= stores | {"report": [*stores, "load-stock"]}
    jobs = {name: {"command": "true", "after": own} for name, own in after.items()}
    return jobs | {"close": {"command": "true", "after": "report"} | last}


@pytest.fixture(scope="module")
def sixty(cluster):
    run = cluster.submit(sixty_jobs())
    cluster.wait(run)
    return run


def areas(locator):
    return locator.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")


def is_within(inner, outer):
    return all(
        outer[low] <= inner[low] and inner[high] <= outer[high] for low, high in (("left", "right"), ("top", "bottom"))
    )


def overlap(one, other):
    return all(
        min(one[high], other[high]) - max(one[low], other[low]) > 1
        for low, high in (("left", "right"), ("top", "bottom"))
    )


def box(page, name):
    return page.locator(f".graph .box[title='{name}']")


def is_in_view(page, boxes):
    [window] = areas(page.get_by_role("group", name="Graph"))
    return all(is_within(area, window) for area in areas(boxes))


def lit_arrows(page):
    return page.locator(".edge").evaluate_all("all => all.filter(one => getComputedStyle(one).opacity == 1).length")


def test_a_graph_opens_fitted_and_keeps_its_view_as_the_run_goes_on(cluster, page, visit):
    run = cluster.submit(sixty_jobs(hold=True))
    cluster.await_state(run, "report", "succeeded")
    visit(f"/runs/{run}")
    boxes, sales = page.locator(".graph .box"), box(page, "sales")
    assert boxes.count() == 60 and is_in_view(page, boxes)
    assert lit_arrows(page) == page.locator(".edge").count() == 28
    sales.hover()
    assert lit_arrows(page) == 7

    [fitted] = areas(sales)
    page.keyboard.down("Control")
    for _ in range(2):
        page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    eventually(lambda: areas(sales)[0]["width"] > 1.7 * fitted["width"])
    assert overlap(areas(sales)[0], fitted) and not is_in_view(page, boxes)

    [zoomed] = areas(sales)
    page.mouse.down()
    page.mouse.move(zoomed["x"] + zoomed["width"] / 2 - 100, zoomed["y"] + zoomed["height"] / 2, steps=3)
    page.mouse.up()
    [moved] = areas(sales)
    assert moved["x"] == pytest.approx(zoomed["x"] - 100, abs=3) and page.url.endswith(run)

    cluster.client.release(run, "close")
    expect(box(page, "close")).to_contain_text("succeeded")
    assert (areas(sales)[0]["x"], areas(sales)[0]["width"]) == (moved["x"], moved["width"])
    page.get_by_role("button", name="Fit").click()
    assert is_in_view(page, boxes)
    sales.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("sales")


def test_keys_follow_a_graphs_arrows(sixty, page, visit):
    visit(f"/runs/{sixty}")
    page.get_by_role("group", name="Graph").focus()
    for key in ("+", "+", "ArrowRight"):
        page.keyboard.press(key)
    expect(box(page, "open")).to_be_focused()
    assert is_in_view(page, box(page, "open")) and not is_in_view(page, box(page, "close"))
    assert lit_arrows(page) == 6
    page.keyboard.press("Shift+ArrowRight")
    assert not is_in_view(page, box(page, "open"))
    for key in ("End", "ArrowLeft"):
        page.keyboard.press(key)
    assert is_in_view(page, box(page, "report"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("report")


@pytest.mark.parametrize("page", [{"has_touch": True}], ids=["touch"], indirect=True)
def test_fingers_zoom_and_move_a_graph_and_a_first_tap_lights_a_unit(sixty, page, visit):
    page.set_viewport_size({"width": 390, "height": 900})
    screen = page.context.new_cdp_session(page)
    screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": 2})

    def touch(*moments):
        for number, points in enumerate([*moments, []]):
            kind = "touchEnd" if not points else "touchMove" if number else "touchStart"
            screen.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in points]}
            )

    def sales():
        [area] = areas(box(page, "sales"))
        return area["x"] + area["width"] / 2, area["y"] + area["height"] / 2, area["width"]

    visit(f"/runs/{sixty}")
    assert is_in_view(page, page.locator(".graph .box"))
    x, y, fitted = sales()
    page.touchscreen.tap(x, y)  # It sends both ends at once, so no delay turns it into a long press.
    eventually(lambda: lit_arrows(page) == 7)
    x, y, tapped = sales()
    assert tapped > 3 * fitted and page.url.endswith(sixty)
    touch(*([(x - spread, y), (x + spread, y)] for spread in (40, 50, 60)))
    eventually(lambda: sales()[2] == pytest.approx(1.5 * tapped, rel=0.05))
    x, y, _ = sales()
    touch(*([(x - moved, y)] for moved in (0, 30, 60)))
    eventually(lambda: sales()[0] == pytest.approx(x - 60, abs=3))


def test_every_bar_has_a_name_of_its_own_under_clock_times(sixty, page, visit):
    page.set_viewport_size({"width": 390, "height": 900})
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
    visit(f"/runs/{sixty}")
    names = page.locator(".tl-label")
    expect(names).to_have_count(60)
    assert sorted(names.all_text_contents()) == sorted(sixty_jobs())
    assert not any(overlap(*pair) for pair in combinations(areas(names), 2))
    assert all(is_within(name, areas(page.locator(".tl-chart"))[0]) for name in areas(names))
    tick = page.locator(".tl-axis text").first
    minutes = int(tick.get_attribute("data-at")) // 60_000 + 330
    expect(tick).to_contain_text(f"{minutes // 60 % 24:02}:{minutes % 60:02}:")


def test_a_wait_for_a_resource_is_drawn_as_the_page_and_status_count_it(cluster, page, visit):
    run = cluster.submit({"job": {"for_each": "1..8", "uses": "db", "command": cluster.witness.command("db")}})
    visit(f"/runs/{run}")
    expect(page.get_by_role("link", name=re.compile(r"job\[8\]: waiting, waited [1-9]"))).to_be_attached()
    cluster.witness.open("db")
    cluster.wait(run)
    status = cluster.client.status(run)
    first, last = status.job("job[1]"), status.job("job[8]")
    assert (
        1
        <= last.waited_seconds
        == pytest.approx((last.started_at - first.started_at).total_seconds() + first.waited_seconds, abs=0.5)
    )
    waited = format_duration(round(last.waited_seconds * 1000))
    assert re.search(rf"job\[8\].* 1 +{waited} ", cluster.jobnet("status", run).stdout)

    bar = page.get_by_role("link", name=f"job[8]: succeeded, waited {waited}")
    expect(bar).to_be_attached()
    assert areas(bar.locator("line"))[0]["width"] > 100
    bar.locator("text").click()
    expect(page.get_by_role("row", name="Attempt 1").locator("[data-label=Waited]")).to_have_text(waited)


def test_a_failed_attempts_bar_leads_to_it_across_the_gap_before_a_rerun(cluster, page, visit):
    run = cluster.submit({"job": {"command": 'sleep 0.1; echo "try $JOBNET_ATTEMPT"; test "$JOBNET_ATTEMPT" = 2'}})
    ended = cluster.wait(run)
    rest_ms = 5000 + 1000 * ended.worked_seconds  # It is folded unless the rerun takes three times as long.
    eventually(lambda: cluster.client.operations.cluster.time() > ended.ended_at.timestamp() * 1000 + rest_ms)
    cluster.client.rerun(run)
    cluster.wait(run)
    visit(f"/runs/{run}")
    expect(page.locator(".tl-label")).to_have_text(["job", "job #2"])
    [gap], [chart] = areas(page.locator(".tl-gap")), areas(page.locator(".tl-plot"))
    assert gap["width"] < chart["width"] / 10
    page.get_by_role("link", name="job: failed").locator(".tl-label").click()
    expect(page.get_by_label("Output")).to_have_text("try 1")


def test_a_few_tabs_pass_the_drawings_of_a_large_run(cluster, page, visit):
    jobs = {f"job-{number}": {"command": "true", "after": "first", "hold": True} for number in range(100)}
    run = cluster.submit({"first": {"for_each": "1..1100", "command": "true", "max_parallel": 4}} | jobs)
    eventually(lambda: cluster.client.summary(run).counts == {"succeeded": 1100, "pending": 100}, 2 * PATIENCE_S)
    visit(f"/runs/{run}")
    expect(page.locator(".tl a")).to_have_count(1100)
    page.get_by_role("group", name="Graph").focus()
    for key in ("ArrowDown", "ArrowDown", "Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(".tl a").nth(1)).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#jobs a").first).to_be_focused()
    cluster.client.kill(run)
    cluster.wait(run)
