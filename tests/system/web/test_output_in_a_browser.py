"""A job's output on its page: as it grows, as it is searched, and while its host is away."""

import pytest
from playwright.sync_api import expect

from tests.support.network import Network, needs_root
from tests.support.waiting import eventually

LINES = "seq -f 'línea %.0f 日本語 of the log' {} {}"
_TOP_LINE = """output => {
  const { x, y } = output.getBoundingClientRect();
  const { startContainer: { data }, startOffset } = document.caretRangeFromPoint(x + 60, y + 40);
  return data.slice(data.lastIndexOf("\\n", startOffset) + 1, data.indexOf("\\n", startOffset));
}"""

_DROPS_PART_WAY = """
table inet cut {
  chain output { type filter hook output priority 0; oifname "eth0" quota over 3 mbytes drop; }
}
"""


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(password="secret")


def lines(first, last):
    return "".join(f"línea {number} 日本語 of the log\n" for number in range(first, last + 1))


def scroll(output, top):
    """Gives the line that is then at the top, before anything more can load."""
    return output.evaluate(
        f"(output, top) => {{ output.scrollIntoView(); output.scrollTop = top; return ({_TOP_LINE})(output); }}", top
    )


def holds(output, text):
    return output.evaluate("(output, text) => output.textContent.includes(text)", text)


def test_a_long_growing_log_keeps_the_readers_place_and_can_be_searched(cluster, page, visit):
    cluster.start()
    steps = [LINES.format(1, 50_000)]
    for gate, more in {"a": LINES.format(50_001, 50_010), "b": LINES.format(50_011, 53_000), "end": "true"}.items():
        steps += [f"flock --shared {cluster.witness.close(gate)} true", more]
    run = cluster.submit({"job": {"command": "; ".join(steps)}})
    visit(f"/runs/{run}?path=job")
    output = page.get_by_label("Output")
    expect(output).to_contain_text("línea 50000 ")
    cluster.witness.open("a")
    expect(output).to_contain_text("línea 50010 ")
    assert output.evaluate("output => output.scrollHeight - output.scrollTop - output.clientHeight") < 2

    top = scroll(output, output.evaluate("output => output.scrollTop - 200"))
    output.dblclick(position={"x": 75, "y": 100})
    selected = page.evaluate("String(getSelection())")
    cluster.witness.open("b")
    expect(output).to_contain_text("línea 50011 ")
    assert (output.evaluate(_TOP_LINE), page.evaluate("String(getSelection())")) == (
        top,
        selected,
    ) and selected.isdigit()

    page.evaluate("getSelection().empty()")
    for _ in range(8):
        first = output.evaluate("output => output.textContent.slice(0, 20)")
        top = scroll(output, 100)
        eventually(lambda first=first: output.evaluate("output => output.textContent.slice(0, 20)") != first)
        assert output.evaluate(_TOP_LINE) == top
    shown = output.text_content()
    assert shown in lines(1, 53_000) and 300_000 < len(shown.encode()) < 500_000

    page.get_by_role("searchbox").fill("LÍNEA 1234 日本")
    page.keyboard.press("Enter")
    expect(page.locator(".matches")).to_contain_text("1 match in all")
    expect(output.locator("mark")).to_be_in_viewport()
    assert lines(1, 53_000).startswith(output.text_content())
    page.get_by_role("button", name="End").click()
    expect(output).to_contain_text("línea 53000 ")
    cluster.witness.open("end")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_text() == lines(1, 53_000)
    cluster.wait(run)


def test_with_its_host_away_a_log_stays_on_screen_and_is_not_downloaded(cluster, page, visit):
    cluster.start()
    run = cluster.submit({"job": {"command": LINES.format(1, 5000)}})
    cluster.wait(run)
    visit(f"/runs/{run}?path=job")
    output, downloads = page.get_by_label("Output"), []
    page.on("download", downloads.append)
    expect(output).to_contain_text("línea 5000 ")
    shown = output.text_content()
    cluster.agents["agent1"].stop()

    scroll(output, 0)
    expect(page.locator("job-output").get_by_role("alert")).to_contain_text(
        "Its host is away. What is shown may not be all."
    )
    page.get_by_role("link", name="Download").click()
    expect(page.locator("job-output").get_by_role("alert")).to_have_text("Nothing was downloaded. Its host is away.")
    assert output.text_content() == shown and not downloads
    assert page.request.get(page.get_by_role("link", name="Download").get_attribute("href")).status == 502

    page.reload()
    expect(page.locator("job-output")).to_contain_text("this is only the stored tail")
    assert holds(output, "línea 5000 ") and not holds(output, "línea 4000 ")
    cluster.agents["agent1"].start()
    expect(output).to_contain_text("línea 4000 ")


@needs_root
def test_a_download_fails_if_its_hosts_link_drops(cluster, web, page, visit):
    with Network() as network:
        url, machine = network.move_broker(cluster.redis), network.add_machine()
        cluster.start_agent("agent1", prefix=machine.prefix, env={"JOBNET_BROKER": url})
        cluster.start_manager("--host", "agent1")
        run = cluster.submit({"job": {"command": "seq 1000000"}})
        cluster.wait(run)
        visit(f"/runs/{run}?path=job")
        expect(page.get_by_label("Output")).to_contain_text("1000000")

        machine.run("nft", "--file", "-", stdin=_DROPS_PART_WAY)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert download.value.failure()
        assert "A download broke off" in web.log
        assert holds(page.get_by_label("Output"), "999999\n1000000")
        machine.heal()
