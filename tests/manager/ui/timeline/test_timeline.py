from xml.etree import ElementTree

from jobnet.model.admission import Load
from jobnet.model.placement import Placement
from jobnet.model.states import State
from jobnet_manager.ui.timeline import Span, render_attempts, render_loads, render_timeline

MINUTE = 60_000


def job(path="job", sent=0, start=0, end=10, state=State.SUCCEEDED, host="a", class_name=""):
    return Span(path, host, class_name, *(None if at is None else at * MINUTE for at in (sent, start, end)), state)


def lanes(markup):
    root = ElementTree.fromstring(markup)
    return {lane.findtext(".//b"): lane for lane in root.iterfind(".//div[@class='tl-lane']")}


def words(element):
    return " ".join("".join(element.itertext()).split())


def test_a_job_is_a_line_while_it_waits_and_a_bar_while_it_runs():
    lane = lanes(render_timeline([job("load", sent=0, start=10, end=40)]))["a"]
    line, bar = lane.find(".//line"), lane.find(".//rect")
    assert (line.get("x1"), line.get("x2")) == ("0.0%", "25.0%")
    assert (bar.get("x"), bar.get("width")) == ("25.0%", "75.0%")
    assert lane.findtext(".//title") == "load: succeeded, waited 10m, ran 30m"


def test_jobs_share_a_row_only_if_they_do_not_overlap():
    spans = [job(end=10), job(sent=5, start=5, end=20), job(sent=10, start=10, end=20)]
    first, second, third = (bar.get("y") for bar in lanes(render_timeline(spans))["a"].iter("rect"))
    assert first == third != second


def test_jobs_that_have_not_ended_reach_to_now():
    spans = [job("r", start=5, end=None, state=State.RUNNING), job("w", start=None, end=None, state=State.WAITING)]
    titles = [title.text for title in lanes(render_timeline(spans, now=20 * MINUTE))["a"].iter("title")]
    assert titles == ["r: running, waited 5m, ran 15m", "w: waiting, waited 20m"]


def test_lanes_are_by_host_and_class_in_natural_order():
    spans = [job(host="h10"), job(host="h2", class_name="db"), job(host="h2")]
    assert list(lanes(render_timeline(spans))) == ["h2", "h2!db", "h10"]


def test_each_bad_end_has_a_symbol_of_its_own():
    states = [State.WARNING, State.FAILED, State.KILLED, State.LOST]
    spans = [*(job(state=state) for state in states), job(start=None, end=0, state=State.FAILED_TO_START)]
    symbols = lanes(render_timeline(spans))["a"].findall(".//text[@class='tl-symbol']")
    assert len({symbol.text for symbol in symbols}) == 5


def test_names_stay_text_and_the_markup_suits_a_strict_content_policy():
    name = '"><script>alert(1)</script>&'
    markup = render_attempts([job(name, class_name=name)], None, None, {name: 0}, lambda span: f"/{span.path}")
    elements = list(ElementTree.fromstring(markup).iter())
    assert not {"script", "style"} & {element.tag for element in elements}
    assert not any("style" in element.attrib for element in elements)
    assert lanes(markup)[f"a!{name}"].find(".//a").get("href") == f"/{name}"


def test_a_crowded_lane_shows_counts_and_still_marks_a_failure():
    spans = [job(f"j{n}", start=n // 100, end=n // 100 + 1) for n in range(3000)] + [
        job("bad", 0, 30, 31, State.FAILED)
    ]
    lane = lanes(render_timeline(spans))["a"]
    assert lane.find(".//rect") is None
    assert "running: up to 100 waiting: up to 2,901 bad: failed" in words(lane)


def test_a_host_in_trouble_keeps_its_lane_among_a_thousand():
    spans = [job(host=f"h{host}") for host in range(1000) for _ in range(10)] + [job(host="z", state=State.LOST)]
    markup = render_timeline(spans)
    assert list(lanes(markup))[-2:] == ["z", "881 others"]
    assert len(markup) < 1_000_000


def test_classes_share_their_hosts_lane_when_there_are_too_many():
    spans = [job(host=f"h{host}", class_name=name) for host in range(100) for name in ("x", "y")]
    assert list(lanes(render_timeline(spans))) == [f"h{host}" for host in range(100)]


def test_a_class_counts_against_its_host_too():
    spans = [job(class_name="db"), job(class_name="db", start=10, end=20), job()]
    shown = lanes(render_loads(spans, {Placement("a"): Load(4, 100), Placement("a", "db"): Load(1, 5)}))
    assert "running: up to 2 of 4 waiting: up to 1 of 100" in words(shown["a"])
    assert "running: up to 1 of 1 waiting: up to 1 of 5" in words(shown["a!db"])


def test_no_jobs_or_jobs_of_no_length_can_be_drawn():
    assert "No job has been sent" in render_timeline([])
    assert lanes(render_timeline([job(end=0)]))["a"].find(".//rect") is not None


def attempts(spans):
    return ElementTree.fromstring(render_attempts(spans, None, None, {}, lambda span: f"/{span.path}/{span.attempt}"))


def test_the_hours_before_a_rerun_are_folded():
    chart = attempts([job(end=10, state=State.FAILED), job(sent=600, start=600, end=610)])
    assert [float(bar.get("width")[:-1]) > 45 for bar in chart.iterfind(".//a//rect")] == [True, True]
    assert chart.findtext(".//text[@class='tl-idle']") == "9h50m idle"
    assert {"00:00", "10:05"} <= {tick.text for tick in chart.iterfind(".//text[@data-at]")}


def test_a_name_too_long_for_any_place_keeps_its_end():
    [name] = attempts([job("very-long/" * 30 + "load")]).iterfind(".//a//text")
    assert name.text.startswith("…") and name.text.endswith("/load") and len(name.text) < 50


def test_a_job_that_failed_to_start_leads_to_its_attempt():
    refused = job(start=None, end=0, state=State.FAILED_TO_START)._replace(attempt=2)
    assert attempts([refused]).find(".//a").get("href") == "/job/2"
