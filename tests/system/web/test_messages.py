import re

from playwright.sync_api import expect

OF_THE_COMMAND_LINE = re.compile(r"`|--[a-z]|jobnet [a-z]|query\.|body\.|Input should")


def test_errors_and_answers_are_in_words_for_a_browser_while_programs_keep_theirs(cluster, web, page, visit):
    cluster.start()
    run = cluster.submit({"job": {"command": "true"}})
    cluster.wait(run)
    visit("/health")
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("dialog").get_by_role("button", name="Pause").click()
    expect(page.get_by_role("list", name="Problems")).to_contain_text("The Resume button ends that.")

    proof = {"Jobnet-Proof": page.locator("body").get_attribute("data-proof")}
    assert page.request.post("/api/resume", headers=proof).ok
    assert "until someone presses Resume." in page.request.post("/api/pause", headers=proof).json()["message"]
    refused = {f"/api/runs/{run}/rerun": {}, f"/api/runs/{run}/priority": {"to": "x"}, "/api/hosts/agent1/retire": {}}
    for address, body in refused.items():
        assert not OF_THE_COMMAND_LINE.search(page.request.post(address, data=body, headers=proof).json()["detail"])
        assert OF_THE_COMMAND_LINE.search(web.api.post(address, json=body).json()["detail"])

    for address, words in {
        "/runs?page=0": '"page" in the address must be greater than or equal to 1, not "0".',
        "/runs?page=two": '"page" in the address must be a whole number, not "two".',
        "/runs/gone": "the Runs page lists those that are kept.",
        "/nowhere": "There is no page at this address.",
    }.items():
        page.goto(address)
        expect(page.get_by_role("main")).to_contain_text(words)
