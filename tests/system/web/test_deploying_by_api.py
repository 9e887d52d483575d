"""Deploying through the API."""

from tests.support.web_server import READ_TOKEN, http

MAIN = "vars: {STAGE: dev}\nschedule: {cron: 0 6 * * *, timezone: UTC}\njobs: {step: {include: ../_step.yaml}}"
FOLDER = {"files": {"daily/a.yaml": MAIN, "_step.yaml": "command: 'true'"}, "commit": "abc1234"}


def test_a_folder_in_the_body_is_deployed_and_run(web):
    with http(web.url, READ_TOKEN) as reader:
        assert reader.post("/api/deploy", json=FOLDER).status_code == 403
    asked = {"project": "<b>sales", "set": "STAGE=prod"}
    assert web.api.post("/api/deploy", params=asked, json=FOLDER).json()["created"] == ["a"]
    shown = web.api.get("/api/schedules/a/source").json()
    assert (shown["source"], shown["vars"], shown["versions"][0]["commit"]) == (MAIN, {"STAGE": "prod"}, "abc1234")
    page = web.api.get("/schedule?name=a").text
    assert all(words in page for words in ("Project <b>&lt;b&gt;sales</b>", "Run early"))

    assert "belongs to" in web.api.post("/api/deploy", params={"project": "finance"}, json=FOLDER).text
    assert web.api.post("/api/deploy", params={"unset": "STAGE"}, json=FOLDER).json()["changed"] == ["a"]
    assert web.api.get("/api/schedules/a").json()["project"] == "<b>sales"
    filled = web.api.post("/api/schedules/a/run", params={"from": "2020-01-01", "to": "2020-01-02"})
    assert [own["date"] for own in filled.json()] == ["2020-01-01", "2020-01-02"]
    more = web.api.post("/api/schedules/a/run", params={"from": "2020-01-01", "to": "2020-01-03"})
    assert (len(more.json()), more.headers["Jobnet-Left-Out"]) == (1, "2020-01-01..2020-01-02")
    assert web.api.post("/api/schedules/a/run", params={"date": "2020-01-01"}).status_code == 400


def test_no_file_on_the_server_is_read(cluster, web):
    """Each file would be valid where it is named, and lies in the server's own folder."""
    uses = {
        "step.yaml": ("command: 'true'", "jobs: {a: {include: FILE}}"),
        "items.txt": ("one", "jobs: {a: {for_each: {file: FILE}, command: x}}"),
        "days.yaml": (
            "closed: [sat]",
            "jobs: {a: {command: x}}\nschedule: {cron: 0 6 * * *, timezone: UTC, calendar: FILE}",
        ),
    }
    for name, (content, jobnet) in uses.items():
        (cluster.folder / name).write_text(content)
        for path in (name, str(cluster.folder / name), f"../{cluster.folder.name}/{name}"):
            text = jobnet.replace("FILE", path)
            for refused in (
                web.api.post("/api/deploy", json={"files": {"a.yaml": text}}),
                web.api.post("/api/schedules", params={"name": "a"}, content=text),
            ):
                assert (refused.status_code, "a.yaml:" in refused.text) == (400, True), refused.text
        sent = {"a.yaml": jobnet.replace("FILE", name), name: content}
        assert web.api.post("/api/deploy", params={"dry_run": True}, json={"files": sent}).json()["created"] == ["a"]
    assert web.api.get("/api/schedules").json() == []
