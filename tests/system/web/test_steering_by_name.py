"""Names, skips and corrected reruns, through the API and the pages."""

import datetime

from tests.support.web_server import TOKEN, signed_in

JOBNET = "name: nightly\nvars: {STAGE: dev}\njobs: {load: {command: 'echo $STAGE; exit %d'}}"


def test_a_corrected_rerun_needs_the_token_itself_and_reads_no_file(cluster, web):
    cluster.start()
    run = web.api.post("/api/runs", params={"set": "STAGE=prod", "project": "p"}, content=JOBNET % 3).json()["id"]
    assert web.api.get("/api/runs/nightly/wait").json()["id"] == run
    browser, proof = signed_in(web.url, TOKEN)
    assert "exit 3" in browser.get("/runs/nightly?path=load").text

    for route in ("rerun", "rerun-preview"):
        assert (
            browser.post(f"/api/runs/nightly/{route}", json={"set": {"STAGE": "x"}}, headers=proof).status_code == 403
        )
    assert browser.post("/api/runs/nightly/rerun-from", content=JOBNET % 0, headers=proof).status_code == 403
    on_the_server = f"name: nightly\ninclude: {cluster.write(JOBNET % 0)}"
    assert web.api.post("/api/runs/nightly/rerun-from", content=on_the_server).status_code == 400

    assert web.api.post("/api/runs/nightly/rerun-from", content=JOBNET % 0).json()["id"] == run
    assert (cluster.wait(run).state, cluster.client.logs(run, "load")) == ("succeeded", b"prod\n")
    assert "exit 0" in browser.get("/runs/nightly?path=load").text
    assert [job["run"] for job in web.api.get("/api/jobs?name=nightly").json()] == [run]
    assert [own["id"] for own in web.api.get("/api/runs?project=p&since=1h").json()] == [run]


def test_a_coming_date_is_skipped_from_its_page(web, page, visit):
    date = datetime.date.today() + datetime.timedelta(5)
    web.api.post("/api/schedules", content=f'schedule: {{cron: "0 2 {date.day} * *", timezone: UTC}}\n{JOBNET % 0}')
    visit(f"/runs/nightly@{date}")

    page.get_by_role("button", name="Skip").click()
    page.get_by_label("Why").fill("Stocktaking")
    page.keyboard.press("Enter")

    page.get_by_text(f"asked to skip nightly@{date}: Stocktaking").wait_for()
    assert web.api.get(f"/api/runs/nightly@{date}").json()["skipped"]
    assert web.api.post(f"/api/runs/nightly@{date}/release").json()["id"] is None
    assert not web.api.get(f"/api/runs/nightly@{date}").json()["skipped"]
