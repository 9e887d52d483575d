"""What starts or holds back an imported unit: nested rules, delays, file watches, start conditions and waits."""

import pytest

from jobnet.files.compiler import load_jobnet
from jobnet.model.patterns import fits
from tests.support.jp1 import job, net, order, unit

DAILY = "sd=1,2021/04/01; cy=1,(1,d); sh=1,ca; shd=1,2;"
NIGHTLY = DAILY + "st=1,22:00;"
USES_THE_NAME = 'te="load ?AJS2FILE?";'


def grouped(*units):
    return unit("shop", "g", "cl=sa; cl=su;", *units)


def nested(rules, root=NIGHTLY):
    return grouped(net(root, unit("part", "n", rules, job("a"))))


def watch(path, keys="", name="watch"):
    return unit(name, "flwj", f'flwf="{path}";', keys)


def conditional(rules, *events, keys=""):
    return grouped(
        net(rules, unit(".CONDITION", "rc", keys, *events), job("a", USES_THE_NAME), job("b"), order("a", "b"))
    )


def test_a_typical_nightly_batch_comes_over_whole(imported):
    arrive = watch("/in/a.csv", "flwc=c:m; flco=y;")
    part = unit("part", "n", DAILY, "st=1,+00:00; de=n;", arrive, job("send", 'un="batch"; eu=def;'))
    result = imported(grouped(net(DAILY, "st=1,25:00;", part)))
    assert result.kinds == []
    assert result.root["schedule"]["at"] == "25:00"
    assert result.jobs["part"] == {
        "jobs": {
            "watch": {"wait_for": {"file": "/in/a.csv", "settle": "3s"}},
            "send": {"user": "batch", "command": "true"},
        }
    }
    assert "48-hour schedule" in " ".join(result.report.notes)


@pytest.mark.parametrize(
    ("rules", "keys"),
    [
        ("sd=1,en; shd=1,2; de=y;", {}),
        (DAILY, {}),
        ("de=n; cy=(1,d); sh=no; st=21:00;", {}),
        ("de=n; cy=2,(1,d); ln=2,1; st=2,23:30;", {"not_before": "23:30"}),
        (f"de=n; {DAILY} ey=1,M90;", {"deadline": "23:30"}),
        (f"de=n; {DAILY} ey=1,30:00;", {"deadline": "30:00"}),
        ("fd=20; pr=2; ha=y;", {"deadline": "20m", "nice": "10", "hold": "true"}),
    ],
)
def test_a_nested_jobnet_that_runs_on_all_of_its_parents_days_comes_over(imported, rules, keys):
    result = imported(nested(rules))
    assert result.kinds == []
    assert result.jobs["part"] == keys | {"jobs": {"a": {"command": "true"}}}


@pytest.mark.parametrize(
    ("rules", "root", "why"),
    [
        ("de=n; sd=fr; cy=(1,w); sh=ca;", NIGHTLY, "leave out some"),
        (f"de=n; {DAILY}", "cy=(1,d); sh=no;", "leave out some"),
        ("de=n; sd=0,ud;", NIGHTLY, "on no day"),
        ("sd=0,ud;", NIGHTLY, "on no day"),
        ("de=n;", NIGHTLY, "`de=n`"),
        (f"de=n; {DAILY}", NIGHTLY + "cy=2,(1,d); sh=2,ca;", "one to one"),
        (f"de=n; {DAILY}", "", "No schedule"),
        (f"de=n; {DAILY} st=1,+01:00;", NIGHTLY, "counts from"),
        (f"{DAILY} st=1,23:00;", NIGHTLY, "Without `de=n`"),
        (f"de=n; {DAILY} st=1,23:00;", "sd=20; cy=(1,m); sh=af;", "`not_before` is one time"),
        (f"de=n; {DAILY} ey=1,C10;", NIGHTLY, "counts from"),
    ],
)
def test_other_nested_rules_are_marked(imported, rules, root, why):
    result = imported(nested(rules, root))
    assert why in result.jobs["part"]["unsupported"]
    assert not result.jobs["part"].keys() & {"not_before", "deadline"}


@pytest.mark.parametrize(
    ("own", "root", "not_before", "is_marked"),
    [("26:30", "22:00", "26:30", True), ("02:00", "25:00", None, True), ("26:30", "25:00", "26:30", False)],
)
def test_a_nested_start_on_the_other_side_of_24_00_is_marked(imported, own, root, not_before, is_marked):
    """On JP1's 24-hour schedule, 26:30 is 02:30 of the parent's own date, and so has passed at 22:00."""
    result = imported(nested(f"de=n; {DAILY} st=1,{own};", f"{DAILY} st=1,{root};"))
    assert (result.jobs["part"].get("not_before"), "24-hour" in result.messages) == (not_before, is_marked)


def test_under_a_start_of_day_the_small_hours_are_in_no_doubt(imported):
    result = imported(unit("shop", "g", "stt=08:00;", nested(f"de=n; {DAILY} st=1,02:00;")))
    assert (result.kinds, result.jobs["part"]["not_before"]) == ([], "26:00")


def test_a_start_of_day_that_no_schedule_carries_is_not_dropped_in_silence(imported):
    on_file = imported(unit("top", "g", "stt=08:00;", conditional("wc=un; wt=un;", watch("/in/a", 'ex="gw";'))))
    assert "before 08:00" in on_file.messages
    on_demand = imported(unit("top", "g", "stt=08:00;", net(job("a"))))
    assert (on_demand.kinds, "--date" in " ".join(on_demand.report.notes)) == ([], True)


@pytest.mark.parametrize(("delay", "deadline"), [("ey=M180;", "25:00"), ("ey=C30;", "22:30"), ("ey=23:15;", "23:15")])
def test_an_end_delay_is_a_deadline(imported, delay, deadline):
    result = imported(grouped(net(NIGHTLY, delay, "ha=y;", job("a"))))
    assert (result.kinds, result.root["deadline"], result.root["hold"]) == ([], deadline, "true")


@pytest.mark.parametrize(
    ("rules", "why"),
    [
        (NIGHTLY + "sy=M10;", "watches its start"),
        (NIGHTLY + "ey=06:00;", "before the start"),
        (NIGHTLY + "ey=M2000;", "past 47:59"),
        (NIGHTLY + "ey=M10; fd=5;", "`fd` took it"),
        (NIGHTLY + "ey=M10; cy=2,(1,d); sh=2,ca;", "rules differ"),
        ("sd=20; cy=(1,m); sh=af; ey=10:00;", "stay on their dates"),
    ],
)
def test_other_delays_are_marked_and_the_schedule_is_kept(imported, rules, why):
    root = imported(grouped(net(rules, job("a")))).root
    assert why in root["unsupported"]
    assert "schedule" in root
    assert ":" not in root.get("deadline", "")


def test_a_key_at_its_default_leaves_a_judgment_whole(imported):
    relations = order("a", "if") + "ar=(f=if,t=b,con);"
    result = imported(net(job("a", "tho=4;"), unit("if", "jdj", "ha=n;"), job("b"), relations))
    assert (result.kinds, result.jobs["b"]["when"]) == ([], {"exit_code": "1..255"})


def test_an_owners_permission_needs_an_account_as_eu_does(imported):
    assert imported(net('unit=a,4755,op,;{ty=j;te="x";}')).kinds == ["account"]


@pytest.mark.parametrize(
    ("path", "keys", "wait"),
    [
        ("/in/x", "", {"file": "/in/x", "new": "true"}),
        ("/in/x[1]", "flco=y; flwc=c:s; eu=def; ets=nr;", {"file": "/in/x[1]", "settle": "3s"}),
        ("/in/?AJS2DAY?*.csv", "flco=y;", {"glob": "/in/${AJS2DAY}*.csv"}),
    ],
)
def test_file_watches(imported, path, keys, wait):
    result = imported(net(watch(path, keys)))
    assert (result.kinds, result.jobs["watch"]) == ([], {"wait_for": wait})


def test_which_of_several_files_is_passed_on_stays_marked(imported):
    result = imported(net(watch("/in/*.csv", "jpoif=AJS2FILE:FLFNAME;")))
    assert ("last in sorted order" in result.messages, result.jobs["watch"]["outputs"]) == (True, ["AJS2FILE"])


@pytest.mark.parametrize(("keys", "is_noted"), [("flco=y;", True), ("flwc=c:s;", True), ("flwc=c:m;", False)])
def test_a_condition_that_takes_more_changes_than_jp1s_says_so(imported, keys, is_noted):
    result = imported(conditional("wc=un; wt=un;", watch("/in/a", f'ex="gw"; {keys}')))
    assert ("rewritten" in " ".join(result.report.notes)) == is_noted


def test_only_a_star_is_a_wildcard(imported):
    [step] = load_jobnet(imported(net(watch("/in/[a]?{b,c}$HOME**"))).files[0]).plan.root.steps
    assert fits(step.wait_glob.encode(), b"/in/[a]?{b,c}$HOME.csv")
    assert not fits(step.wait_glob.encode(), b"/in/ax{b,c}$HOME.csv")


@pytest.mark.parametrize("passing", ["jpoif=?AJS2FILE?:FLFNAME;", "jpoif=AJS2FILE:FLFNAME;"])
def test_a_files_name_is_an_output_for_the_units_after_the_watch_and_no_others(imported, passing):
    first, last = (
        unit(name, "n", inner) for name, inner in (("a", watch("/in/x", passing)), ("c", job("d", USES_THE_NAME)))
    )
    result = imported(net(first, job("b"), last, order("a", "b", "c")))
    assert result.jobs["a"]["jobs"]["watch"] == {"wait_for": {"glob": "/in/x", "new": "true"}, "outputs": ["AJS2FILE"]}
    assert "vars" not in result.root
    assert imported(net(first, last)).root["vars"] == {"AJS2FILE": "not-set"}


@pytest.mark.parametrize(("keys", "existing"), [("flco=y;", "run"), ("", "ignore")])
def test_a_condition_without_limit_starts_a_run_for_each_arrival(imported, keys, existing):
    event = watch("/in/a.csv", f'ex="gw"; jpoif=?AJS2FILE?:FLFNAME; {keys}')
    result = imported(conditional("wc=un; wt=un;", event, keys="cond=and; ab=exec;"))
    assert result.kinds == []
    assert result.root["schedule"]["on_file"] == {"host": "gw", "glob": "/in/a.csv", "existing": existing}
    assert result.root["env"]["AJS2FILE"] == "${JOBNET_FILE}"
    assert ("vars" in result.root, list(result.jobs)) == (False, ["a", "b"])


def test_a_condition_that_fires_once_is_the_first_unit(imported):
    events = watch("/in/a", "jpoif=AJS2FILE:FLFNAME;"), watch("/in/b", name="other")
    result = imported(conditional(NIGHTLY + "wc=1; wt=un;", *events))
    assert (result.kinds, "vars" in result.root) == ([], False)
    assert [keys.get("after") for keys in result.jobs.values()] == [None, "start-condition", "a"]


def test_a_condition_that_no_rule_uses_is_left_out_with_a_note(imported):
    result = imported(conditional(NIGHTLY + "wc=no;", unit("event", "evwj")))
    assert (result.kinds, list(result.jobs)) == ([], ["a", "b"])
    assert "left out" in " ".join(result.report.notes)


@pytest.mark.parametrize(
    ("definition", "why"),
    [
        (conditional("wc=un; wt=un;", watch("/in/*", 'ex="gw";')), "for each file"),
        (conditional("wc=un; wt=un;", watch("/in/a")), "the one host"),
        (conditional("wc=un; wt=un;", watch("/in/?AJS2X?", 'ex="gw";')), "no variable"),
        (conditional("wc=un; wt=un;", watch("/in/a", 'ex="gw";'), keys="ab=hold;"), "`ab=hold`"),
        (conditional(NIGHTLY + "wc=un; wt=un;", watch("/in/a")), "`wc=un; wt=un`"),
        (conditional(NIGHTLY + "wc=1; wt=23:00;", watch("/in/a")), "`wc=1; wt=23:00`"),
        (conditional("wc=1; wt=un;", watch("/a"), watch("/b", name="b"), keys="cond=or;"), "`cond=or`"),
        (conditional("", watch("/in/a")), "a registration may"),
        (net("wc=1;", job("a")), "no start condition"),
    ],
)
def test_other_conditions_are_marked(imported, definition, why):
    result = imported(definition)
    assert why in result.messages
    assert result.refusals


def connected(keys, other=NIGHTLY, *more):
    return grouped(net(unit("link", "nc", keys), *more), unit("other", "n", other, job("x")))


def test_a_connector_waits_for_the_run_of_its_date(imported):
    result = imported(connected("ncr=/shop/other; ncex=n;", NIGHTLY + "ncl=y; ncn=/shop/net/link; ncs=n;"))
    assert (result.kinds, result.jobs["link"]) == ([], {"wait_for": {"jobnet": "shop.other"}})


def test_a_connector_to_a_jobnet_that_runs_on_all_of_its_days_is_not_marked(imported):
    assert imported(connected("ncr=/shop/other;", NIGHTLY, "sd=fr; cy=(1,w); sh=ca; st=23:00;")).kinds == []


@pytest.mark.parametrize(
    ("definition", "why"),
    [
        (connected("ncr=/elsewhere;"), "Import both"),
        (connected("ncr=/shop/other; ncex=y;"), "`ncex=y`"),
        (connected("ncr=/shop/other;", "ncl=y; ncs=y;"), "`ncs=y`"),
        (connected("ncr=/shop/other;", NIGHTLY + "cy=2,(1,d); sh=2,ca;"), "which of its runs"),
        (connected("ncr=/shop/other;", "sd=20; cy=(1,m); sh=af;"), "which of its runs"),
        (connected("ncr=/shop/other;", "sd=fr; cy=(1,w); sh=ca;", NIGHTLY), "may have no run"),
        (connected("ncr=/shop/other;", DAILY + "st=1,25:00;", NIGHTLY), "24-hour"),
        (connected("ncr=/shop/other;", NIGHTLY, job("mend", ty="rj"), order("link", "mend")), "recovery unit"),
    ],
)
def test_other_connectors_are_marked(imported, definition, why):
    assert why in imported(definition).messages


def test_a_wait_condition_is_written_out_but_stays_marked(imported):
    waiting = net("eun=/shop/other;", job("a"), job("b", "eun=/shop/other/x;"), order("a", "b"))
    result = imported(grouped(waiting, unit("other", "n", job("x"))))
    assert result.kinds == ["wait condition"] * 2
    assert {name: (keys.get("after"), keys.get("wait_for")) for name, keys in result.jobs.items()} == {
        "wait-for-shop.other": (None, {"jobnet": "shop.other"}),
        "a": ("wait-for-shop.other", None),
        "wait-for-shop.other-2": ("a", {"jobnet": "shop.other", "unit": "x"}),
        "b": (["a", "wait-for-shop.other-2"], None),
    }
