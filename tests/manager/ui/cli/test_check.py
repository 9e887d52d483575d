"""What `jobnet check` foretells: where jobs go, and which are certain to fail to start."""

import pytest

from jobnet.client.routes import routes
from jobnet.model.admission import Limits, empty_loads
from jobnet_manager.tools.simulation.overflows import overflows
from tests.support.jobnet_text import read

CLUSTER = {"a": empty_loads({"": Limits(3, 1), "c": Limits(1, 1)}), "b": empty_loads({})}
THREE = "for_each: 1..3, exec_agent: a!c, command: x"
ONE = "exec_agent: a!c, command: x"


def test_copies_share_a_route_unless_their_hosts_may_differ():
    jobnet = read("""
        jobs:
          find: {command: x, outputs: [WHERE]}
          follow: {command: x, after: find, exec_agent: "${WHERE}"}
          site:
            for_each: [b, gone]
            exec_agent: ${JOBNET_ITEM}
            jobs:
              part: {for_each: 1..500, command: x}
    """)

    found = [(route.pattern, route.jobs, route.placement, route.reason) for route in routes(jobnet.plan, "a", CLUSTER)]

    assert found == [
        ("find", 1, ("a", ""), None),
        ("follow", 1, None, None),
        ("site[b]/part[*]", 500, ("b", ""), None),
        ("site[gone]/part[*]", 500, ("gone", ""), "host_unreachable"),
    ]


@pytest.mark.parametrize(
    ("units", "refused"),
    [
        (f"j: {{{THREE}}}", {"j[3]": "class_waiting_full"}),
        ("j: {for_each: 1..5, command: x}", {"j[5]": "host_waiting_full"}),
        (f"n: {{for_each: 1..3, jobs: {{j: {{{ONE}}}}}}}", {"n[3]/j": "class_waiting_full"}),
        (f"first: {{{ONE}}}, j: {{{THREE}, after: first}}", {"j[3]": "class_waiting_full"}),
        (f"i: {{{ONE}}}, j: {{{ONE}}}, k: {{{ONE}, after: i}}", {}),
        (f"j: {{{THREE}, max_parallel: 2}}", {}),
        (f"j: {{{THREE}, uses: db}}", {}),
        (f"j: {{{THREE}, retry: {{times: 1, on: failed_to_start}}}}", {}),
        (f"i: {{{ONE}}}, j: {{{ONE}}}, k: {{{ONE}, hold: true}}", {}),
        (f"h: {{command: x, hold: true}}, j: {{{THREE}, after: h}}", {"j[3]": "class_waiting_full"}),
        (f"w: {{wait_for: {{jobnet: other}}}}, j: {{{THREE}, after: w}}", {"j[3]": "class_waiting_full"}),
        (
            f"big: {{for_each: 1..999990, exec_agent: b, command: x}}, j: {{{THREE}, after: big}}",
            {"j[3]": "class_waiting_full"},
        ),
        (f"big: {{for_each: 1..5000, exec_agent: b, command: x}}, j: {{{THREE}}}", {}),
        (
            f"p: {{command: x}}, q: {{command: x}}, i: {{{ONE}, after: q}}, j: {{{ONE}, after: q}}, "
            f"k: {{{ONE}, after: [p, q]}}",
            {},
        ),
        (f"first: {{{ONE}}}, j: {{{THREE}, after: first, when: failed}}", {}),
    ],
)
def test_only_jobs_that_must_arrive_together_are_said_to_overflow(units, refused):
    plan = read(f"jobs: {{{units}}}").plan

    assert {route.job.path: route.reason for route in overflows(plan, "a", CLUSTER)} == refused


@pytest.mark.parametrize(
    ("exec_agent", "problem"),
    [
        ("both!c", None),
        ("both!d", 'No member of the group both defines class "d".'),
        ("nobody", "No agent has ever served a member of the group nobody."),
    ],
)
def test_a_group_needs_one_member_that_can_run_the_job_and_never_overflows(exec_agent, problem):
    plan = read(f"jobs: {{j: {{for_each: 1..9, exec_agent: {exec_agent}, command: x}}}}").plan

    [route] = routes(plan, "a", CLUSTER, {"both": ["gone", "b", "a"], "nobody": ["gone"]})

    assert (route.jobs, route.problem) == (9, problem)
    assert not list(overflows(plan, "a", CLUSTER))
