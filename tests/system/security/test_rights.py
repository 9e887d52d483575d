"""Every route with every role, inside and outside its project."""

import inspect
import json
import re
from contextlib import closing
from http.client import HTTPConnection
from importlib import import_module
from pkgutil import iter_modules

import pytest
from fastapi.routing import iter_route_contexts

from jobnet import Client
from jobnet.client import operations
from jobnet.client.operations.rights import RIGHTS
from jobnet_manager.ui.web import gate
from jobnet_manager.ui.web.app import create_app
from tests.system.security.routes import OPEN, OPERATIONS, ROWS

ROLES = ["viewer", "operator", "deployer", "admin"]
INTERNAL = {
    "dates.change_ahead",
    "dates.stranded",
    "host_groups.members",
    "host_groups.read",
    "submissions.require_shared_names_in",
}
"""The methods that only other operations call. They believe their arguments, so they have no row."""
_TAKES_A_NAME = {"POST /api/runs", "POST /api/schedules", "POST /api/deploy", "deploys.deploy", "submissions.submit"}


def request_for(row, project, run):
    """The method, address, body and type of a row's request about this project."""
    method, _, address = row.route.partition(" ")
    if not address:
        method, address = "POST", f"/api/operations/{row.route.replace('.', '/')}"
    address = re.sub(r"\{(run|id)\}", "<run>", address).format(name="<name>", host="agent1", channel="none")
    is_text, is_operation = isinstance(row.body, str), " " not in row.route
    body = row.body if is_text else json.dumps(row.body or {}) if row.body or is_operation else ""
    values = {"<project>": project, "<name>": f"{project}-nightly", "<run>": run}
    address, body = (
        re.sub("<[a-z]+>", lambda found: values[found[0]], text) for text in (f"{address}?{row.query}", body)
    )
    return method, address, body, "application/yaml" if is_text else "application/json"


class Asker:
    def __init__(self, estate, role, projects):
        self.role, self.is_limited = role, projects is not None
        self._token, self._server = estate.token(role, projects), estate.web.url.split("/")[2]

    def may(self, row):
        if row.role == "admin of all":
            return self.role == "admin" and not self.is_limited
        return ROLES.index(self.role) >= ROLES.index(row.role)

    def ask(self, method, address, body, kind):
        """Each request has its own connection, as the server closes one that is idle for a few seconds."""
        with closing(HTTPConnection(self._server)) as connection:
            connection.request(method, address, body, {"Authorization": f"Bearer {self._token}", "Content-Type": kind})
            answer = connection.getresponse()
            return answer.status, answer.read().decode()


@pytest.fixture
def asker(estate, request):
    return Asker(estate, *request.param)


def test_the_table_has_every_route_and_every_operation_and_no_other():
    served = [route for route in iter_route_contexts(create_app(Client("unix:///unused")).routes) if route.methods]
    routes = {
        f"{method} {route.path}" for route in served if route.path not in OPEN for method in route.methods - {"HEAD"}
    }
    assert {row.route for row in ROWS} == (routes - {OPERATIONS}) | RIGHTS.keys()
    assert gate.OPEN <= OPEN


def test_every_public_method_of_a_group_has_a_row_of_rights_or_cannot_be_called(estate):
    modules = (import_module(f"{operations.__name__}.{own.name}") for own in iter_modules(operations.__path__))
    methods = {
        f"{module.__name__.rpartition('.')[2]}.{name}"
        for module in modules
        for title, group in inspect.getmembers(module, inspect.isclass)
        if title.endswith("Operations") and group.__module__ == module.__name__
        for name, _ in inspect.getmembers(group, inspect.isfunction)
        if not name.startswith("_")
    }
    assert methods == RIGHTS.keys() | INTERNAL
    assert not INTERNAL & RIGHTS.keys()
    for name in [*INTERNAL, "token_store.all", "runs._connection"]:
        assert estate.web.api.post(f"/api/operations/{name.replace('.', '/')}", json={}).status_code == 404


@pytest.mark.parametrize("asker", [(role, None) for role in ROLES], indirect=True, ids=ROLES)
def test_a_role_may_use_its_routes_and_no_others(estate, asker):
    found = {n: asker.ask(*request_for(row, "zebra", estate.runs["zebra"])) for n, row in enumerate(ROWS)}
    wrong = [(row, found[n]) for n, row in enumerate(ROWS) if found[n][0] != (row.status if asker.may(row) else 403)]
    assert not wrong, "\n".join(map(str, wrong))
    assert sum("zebra" in text for status, text in found.values() if status == 200) > 30


@pytest.mark.parametrize("asker", [(role, ["sales"]) for role in ROLES], indirect=True, ids=ROLES)
def test_a_limited_role_may_do_the_same_in_its_project_and_learns_nothing_of_another(estate, asker):
    hidden, wrong = estate.hidden_words(), []
    for row in ROWS:
        status, text = asker.ask(*request_for(row, "sales", estate.runs["sales"]))
        if status != (row.status if asker.may(row) else 403) or any(word in text for word in hidden):
            wrong.append((row, status, [word for word in hidden if word in text], text[:300]))
    assert not wrong, "\n".join(map(str, wrong))


@pytest.mark.parametrize("asker", [(role, ["sales"]) for role in ROLES], indirect=True, ids=ROLES)
def test_to_a_limited_role_another_project_looks_like_one_that_does_not_exist(estate, asker):
    before, hidden, wrong = estate.state_of("zebra"), estate.hidden_words(), []
    real, made_up = ("zebra", estate.runs["zebra"]), ("zebrz", "z" * len(estate.runs["zebra"]))
    for row in ROWS:
        if (request := request_for(row, *real)) == request_for(row, *made_up):
            continue
        status, text = asker.ask(*request)
        if not asker.may(row) or row.route in _TAKES_A_NAME:
            is_right = status == 403 and "zebra" not in text.replace("zebra-nightly", "").replace('\\"zebra\\"', "")
        else:
            twin_status, twin = asker.ask(*request_for(row, *made_up))
            as_twin = text.replace(real[0], made_up[0]).replace(real[1], made_up[1])
            is_same = (status, re.sub(r"\d+", "", as_twin)) == (twin_status, re.sub(r"\d+", "", twin))
            is_right = is_same and not any(word in twin for word in hidden)
        if not is_right:
            wrong.append((row, status, text[:300]))
    assert not wrong, "\n".join(map(str, wrong))
    assert estate.state_of("zebra") == before


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [
        ("audit/find", {"most": -1}),
        ("jobs/find", {"wanted": {}, "limit": 2**63}),
        ("runs/find", {"wanted": {}, "limit": -1}),
        ("output/pieces", {"run": "any", "path": "job", "attempt": 1, "host": "agent1", "offset": -(10**30)}),
        ("outlook/jobnet", {"name": "\udcff"}),
    ],
)
def test_an_argument_of_the_right_type_that_makes_no_sense_is_bad_input(estate, operation, arguments):
    assert estate.web.api.post(f"/api/operations/{operation}", content=json.dumps(arguments)).status_code == 400
