"""One cluster and server with two projects: `sales`, and `zebra`, of which a token for `sales` must learn nothing."""

import getpass
from itertools import count

from jobnet import Client
from jobnet.client.schedules import Schedules
from jobnet.client.tokens import Tokens
from tests.support.waiting import eventually
from tests.support.web_server import Web
from tests.system.security.routes import DATE, JOBNET


class Estate:
    """Each has a schedule with a failed run. `zebra` also holds a slot and a resource, and has had a refusal."""

    def __init__(self, cluster, hook):
        self.cluster, self.runs, self._numbers = cluster, {}, count()
        confined = {"hosts": ["agent1"], "users": [getpass.getuser()]}
        config = {
            "resources": {"database": 1},
            "groups": {"pool": ["agent1"]},
            "channels": {"zebra-pager": hook.url},
            "projects": {"sales": confined, "shop": confined, "zebra": confined},
        }
        self.web = Web(cluster)
        cluster.start({"agent1": {"classes": {"single": {"max_running": 1, "max_waiting": 5}}}}, config=config)
        for project in ("sales", "zebra"):
            text = JOBNET.replace("<name>", f"{project}-nightly").replace("<project>", project)
            Schedules(cluster.client).add(cluster.write(text), project=project)
            self.runs[project] = Schedules(cluster.client).run(f"{project}-nightly", date=DATE)
        holder = {"command": cluster.witness.command("gate"), "exec_agent": "!single", "uses": "database"}
        jobs = {"zebra-holder": holder, "zebra-refused": {"command": "true", "exec_agent": "!unknown"}}
        self.holder = cluster.client.submit(cluster.write({"name": "zebra-live", "jobs": jobs}), project="zebra")
        cluster.await_counts(self.holder, running=1, failed_to_start=1)
        eventually(lambda: all(cluster.client.summary(run).has_ended for run in self.runs.values()))

    def token(self, role, projects=None):
        return Tokens(self.cluster.client).add(f"{role}-{next(self._numbers)}", role, projects=projects)

    def client(self, role, projects=None):
        return Client(server=self.web.url, token=self.token(role, projects))

    def hidden_words(self):
        return ["zebra", *(run.id for run in self.cluster.client.runs(project="zebra"))]

    def state_of(self, project):
        client, name = self.cluster.client, f"{project}-nightly"
        eventually(lambda: all(run.has_ended for run in client.runs(name=name)))
        runs, schedule = client.runs(project=project), Schedules(client).get(name)
        return runs, [client.history(run.id) for run in runs], schedule, client.operations.dates.orders_ahead(name)
