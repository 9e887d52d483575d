"""Every route of the server, with the least role that may use it and a request to try it with.

This is written apart from `rights.py`, so that a slip in either shows. In a request, `<project>` is a project, `<name>`
its schedule, and `<run>` a run of that whose `job` has failed. So are `{name}`, and `{run}` or `{id}`, in an address.
"""

from datetime import date, timedelta
from typing import NamedTuple

import msgspec

from jobnet.files.compiler import parse_jobnet

YESTERDAY, DATE, TOMORROW = (str(date.today() + timedelta(days)) for days in (-1, 0, 1))
JOBNET = "name: <name>\nvars: {WHAT: stored}\njobs: {job: {command: 'echo <project>-output; false'}}"
PLAN = msgspec.to_builtins(parse_jobnet(JOBNET.encode(), "jobnet.yaml").plan)
OPERATIONS = "POST /api/operations/{group}/{name}"
OPEN = {"/healthz", "/sign-in", "/sign-in/oidc", "/sign-in/oidc/callback", "/static/timeline.css"}
"""These need no token. The tests of signing in try them."""

_RECORD = {"id": "<run>", "name": "<name>", "date": DATE, "project": "sales"}
_WAIT = {"wait": ["<name>", DATE, None]}
_ATTEMPT = {"run": "<run>", "path": "job", "attempt": 1}
_UNIT = {"run": "<run>", "path": "job"}
_RERUN = {"run": "<run>", "paths": ["no-such-job"], "all": False, "force": False}
_SET = {"variables": {"WHAT": "chosen"}}


class Row(NamedTuple):
    role: str
    route: str
    """A method and an address, or the name of an operation."""
    body: dict | str | None = None
    query: str = ""
    status: int = 200
    """For one who may. Most changes are asked of a run that cannot take them, so that the cluster stays as it is."""


def viewer(*request, **more):
    return Row("viewer", *request, **more)


def operator(*request, **more):
    return Row("operator", *request, **more)


def deployer(*request, **more):
    return Row("deployer", *request, **more)


def admin(*request, **more):
    return Row("admin", *request, **more)


def admin_of_all(*request, **more):
    """An admin who is limited to projects may not."""
    return Row("admin of all", *request, **more)


ROWS = [
    viewer("GET /"),
    viewer("GET /audit"),
    viewer("GET /health"),
    viewer("GET /hosts"),
    viewer("GET /hosts/lines/group", query="name=pool"),
    viewer("GET /hosts/lines/resource", query="name=database"),
    viewer("GET /hosts/{host}"),
    viewer("GET /metrics"),
    viewer("GET /openapi.json"),
    viewer("GET /runs"),
    viewer("GET /runs", query="name=<name>"),
    viewer("GET /runs", query="project=<project>"),
    viewer("GET /runs/{id}"),
    viewer("GET /runs/{id}", query="path=job"),
    viewer("GET /runs/{id}/output", query="path=job"),
    viewer("GET /runs/{id}/output/download", query="path=job"),
    viewer("GET /runs/{id}/output/search", query="path=job&text=output"),
    viewer("GET /runs/{id}/past", query="path=job"),
    viewer("GET /runs/{id}/timeline"),
    viewer("GET /schedules"),
    viewer("GET /schedule", query="name=<name>"),
    viewer("POST /sign-out"),
    viewer("GET /api/audit"),
    viewer("GET /api/groups"),
    viewer("GET /api/health"),
    viewer("GET /api/hosts"),
    viewer("GET /api/hosts/{host}"),
    viewer("GET /api/jobs"),
    viewer("GET /api/jobs", query="name=<name>"),
    viewer("GET /api/plan", query=f"date={DATE}"),
    viewer("GET /api/runs"),
    viewer("GET /api/runs", query="project=<project>&since=1d"),
    viewer("GET /api/runs/{run}"),
    viewer("GET /api/runs/{run}/history"),
    viewer("GET /api/runs/{run}/logs", query="path=job"),
    viewer("GET /api/runs/{run}/wait", query="seconds=0"),
    viewer("GET /api/runs/{run}/why"),
    viewer("GET /api/schedules"),
    viewer("GET /api/schedules/{name}"),
    viewer("GET /api/schedules/{name}/source"),
    viewer("GET /api/schedules/{name}/why", query="path=/in/a", status=400),
    operator("POST /api/runs/{run}/hold", status=400),
    operator("POST /api/runs/{run}/kill"),
    operator("POST /api/runs/{run}/mark", {"path": "no-such-job", "state": "failed", "note": "Seen."}, status=404),
    operator("POST /api/runs/{run}/priority", {"to": 1}, status=400),
    operator("POST /api/runs/{run}/release", status=400),
    operator("POST /api/runs/{run}/rerun", {"paths": ["no-such-job"]}, status=404),
    operator("POST /api/runs/{run}/rerun-preview"),
    operator("POST /api/runs/{run}/skip", status=400),
    operator("POST /api/schedules/{name}/pause"),
    operator("POST /api/schedules/{name}/resume"),
    operator("POST /api/schedules/{name}/run", query="instead=true", status=400),
    operator("POST /api/schedules/{name}/run", query=f"from={DATE}&to={DATE}"),
    operator("POST /schedule/backfill", {"name": "<name>", "first": DATE, "last": DATE}, status=400),
    operator("POST /schedule/pause", {"name": "<name>"}),
    operator("POST /schedule/resume", {"name": "<name>"}),
    operator("POST /schedule/run", {"name": "<name>", "date": DATE, "instead": True}, status=400),
    deployer("POST /schedule/run", {"name": "<name>", "date": DATE, "file": "/in/chosen"}, status=400),
    deployer("POST /api/check", JOBNET),
    deployer("POST /api/deploy", {"files": {"jobnet.yaml": JOBNET}}, "project=<project>"),
    deployer("POST /api/runs", JOBNET, f"key=<project>&date={YESTERDAY}"),
    deployer("POST /api/runs/{run}/rerun", {"paths": ["no-such-job"], "latest": True}, status=404),
    deployer("POST /api/runs/{run}/rerun", {"paths": ["no-such-job"], "set": {"WHAT": "chosen"}}, status=404),
    deployer("POST /api/runs/{run}/rerun-from", JOBNET, "path=no-such-job", status=404),
    deployer("POST /api/runs/{run}/rerun-preview", {"latest": True}),
    deployer("POST /api/schedules/{name}/run", query="file=/in/chosen", status=400),
    deployer("DELETE /api/schedules/{name}"),
    deployer("POST /api/schedules", JOBNET, "project=<project>"),
    admin("POST /api/purge", {"runs": ["<run>"], "older_than": "7d"}),
    admin_of_all("GET /api/tokens"),
    admin_of_all("POST /api/tokens", {"name": "spare", "role": "admin"}),
    admin_of_all("DELETE /api/tokens/{name}", status=404),
    admin_of_all("POST /api/channels/{channel}/test", status=404),
    admin_of_all("POST /api/hosts/{host}/drain"),
    admin_of_all("POST /api/hosts/{host}/undrain"),
    admin_of_all("POST /api/hosts/{host}/limit", {"reset": True}),
    admin_of_all("POST /api/hosts/{host}/retire", status=400),
    admin_of_all("POST /api/pause"),
    admin_of_all("POST /api/resume"),
    viewer("audit.find"),
    viewer("cluster.manager"),
    viewer("cluster.time"),
    viewer("dates.orders_ahead", {"name": "<name>"}),
    viewer("deploys.show", {"name": "<name>"}),
    viewer("health.report"),
    viewer("host_groups.all"),
    viewer("hosts.all"),
    viewer("hosts.get", {"host": "agent1"}),
    viewer("hosts.recent_refusals"),
    viewer("hosts.refusal_counts"),
    viewer("jobs.find", {"wanted": {"host": "agent1"}, "limit": 100}),
    viewer("outlook.current_plan", {"name": "<name>"}),
    viewer("outlook.date_records", {"date": DATE, "names": ["<name>"]}),
    viewer("outlook.dates", {"name": "<name>", "dates": [DATE]}),
    viewer("outlook.is_kept", {"run": "<run>"}),
    viewer("outlook.jobnet", {"name": "<name>"}),
    viewer("outlook.judge", _WAIT),
    viewer("outlook.lacks_unit", {"name": "<name>", "path": "no-such-job"}),
    viewer("outlook.open_runs"),
    viewer("outlook.runs", {"name": "<name>", "date": DATE}),
    viewer("outlook.runs_of_date", {"date": DATE, "since": 0, "known": ["<run>"]}),
    viewer("outlook.settings"),
    viewer("outlook.timetables"),
    viewer("outlook.unit_state", _UNIT),
    viewer("outlook.usual", {"name": "<name>"}),
    viewer("outlook.whole_run", {"record": _RECORD}),
    viewer("output.pieces", _ATTEMPT | {"host": "agent1", "offset": 0}),
    viewer("output.tail", _ATTEMPT),
    viewer("output.tail_was_dropped", _ATTEMPT),
    viewer("records.all_units", {"run": "<run>"}),
    viewer("records.await_end", {"run": "<run>", "seconds": 0}),
    viewer("records.history", {"run": "<run>"}),
    viewer("records.hosts", {"names": ["agent1"]}),
    viewer("records.past_attempts", _UNIT),
    viewer("records.pauses"),
    viewer("records.plan", {"run": _RECORD}),
    viewer("records.read_list", {"run": "<run>", "stored": [1, 1, "FILES", 10**12]}),
    viewer("records.run", {"run": "<name>"}),
    viewer("records.run", {"run": f"<name>@{DATE}"}),
    viewer("records.run", {"run": "<name>x"}, status=404),
    viewer("records.time"),
    viewer("records.units", {"run": "<run>", "indexes": [0, 1]}),
    viewer("records.verdict", _WAIT),
    viewer("runs.explain", _UNIT),
    viewer("runs.find", {"wanted": {"search": "<run>"}}),
    viewer("runs.held", {"runs": []}),
    viewer("runs.history", {"run": "<run>"}),
    viewer("runs.live"),
    viewer("runs.on_offline_hosts", {"runs": ["<run>"]}),
    viewer("runs.planned", {"run": f"<name>@{TOMORROW}"}, status=404),
    viewer("schedules.all"),
    viewer("schedules.calendar", {"name": "<name>", "first": DATE, "last": DATE}),
    viewer("schedules.channels"),
    viewer("schedules.get", {"name": "<name>"}),
    viewer("schedules.get", {"name": "<name>x"}, status=404),
    viewer("schedules.names"),
    viewer("schedules.why", {"name": "<name>", "path": "/in/a"}, status=400),
    viewer("shared_lines.of_group", {"name": "pool", "most": 10}),
    viewer("shared_lines.of_resource", {"name": "database", "most": 10}),
    viewer("shared_lines.resources"),
    viewer("tokens.caller"),
    operator("dates.backfill", {"name": "<name>", "first": DATE, "last": DATE}),
    operator("dates.run", {"name": "<name>", "instead": True}, status=400),
    operator("orders.hold", {"run": f"<name>@{TOMORROW}", "path": ""}),
    operator("orders.release", {"run": f"<name>@{TOMORROW}", "path": ""}),
    operator("orders.kill", _UNIT),
    operator("orders.kill_all", {"name": f"<name>@{DATE}"}),
    operator("orders.mark", _UNIT | {"path": "no-such-job", "state": "failed", "note": "Seen."}, status=404),
    operator("orders.preview_rerun", _RERUN, status=404),
    operator("orders.priority", _UNIT | {"to": 1}, status=400),
    operator("orders.rerun", _RERUN, status=404),
    operator("orders.skip", _UNIT | {"path": "no-such-job", "note": ""}, status=404),
    operator("schedules.pause", {"name": "<name>"}),
    operator("schedules.resume", {"name": "<name>"}),
    deployer("dates.run", {"name": "<name>", "file": "/in/chosen"}, status=400),
    deployer("orders.preview_rerun", _RERUN | {"changes": _SET}, status=404),
    deployer("orders.rerun", _RERUN | {"changes": _SET}, status=404),
    deployer("orders.rerun", _RERUN | {"changes": {"plan": PLAN}}, status=404),
    deployer("schedules.remove", {"name": "<name>"}),
    deployer("deploys.deploy", {"request": {"definitions": [{"plan": PLAN}], "project": "<project>"}}),
    deployer("submissions.require_shared_names", {"plan": PLAN}),
    deployer("submissions.submit", {"plan": PLAN, "date": YESTERDAY, "key": "<project>"}),
    deployer("submissions.warnings", {"plan": PLAN}),
    admin("purges.purge", {"runs": ["<run>"], "older_than_ms": 10**9}),
    admin_of_all("cluster.pause"),
    admin_of_all("cluster.resume"),
    admin_of_all("cluster.send_test_notice", {"channel": "none"}, status=404),
    admin_of_all("hosts.issue_login", {"host": "no such host"}, status=400),
    admin_of_all("hosts.limit", {"host": "agent1", "class_name": None, "limits": [None, None], "reset": True}),
    admin_of_all("hosts.retire", {"host": "agent1"}, status=400),
    admin_of_all("hosts.set_drained", {"host": "agent1", "drained": False}),
    admin_of_all("tokens.add", {"name": "spare", "role": "admin"}, status=400),
    admin_of_all("tokens.all"),
    admin_of_all("tokens.remove", {"name": "spare"}),
]
