"""`/metrics`. Every figure is read from the broker at the scrape, so any number of web servers agree."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from jobnet.client import Client
from jobnet.errors import BrokerError
from jobnet.model.states import State
from jobnet_manager.ui.web.api.common import CallersClient

router = APIRouter(tags=["monitoring"])
_LOADS = {
    "running": "Jobs that hold a running slot",
    "waiting": "Jobs that hold a waiting place",
    "max_running": "The limit on running jobs",
    "max_waiting": "The limit on waiting jobs",
}
Values = Mapping[Any, float]
"""By a tuple of label values."""


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(client: CallersClient) -> Response:
    """For Prometheus. While the broker is away there is only `jobnet_broker_up 0`."""
    return Response(generate_latest(_Cluster(client)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Cluster:
    def __init__(self, client: Client) -> None:
        self._client = client

    def collect(self) -> list[Metric]:
        try:
            found = [*_hosts(self._client), *_runs(self._client), *_health(self._client)]
        except BrokerError:
            found = []
        return [GaugeMetricFamily("jobnet_broker_up", "1 if the broker answered.", bool(found)), *found]


def _hosts(client: Client) -> Iterator[Metric]:
    hosts = client.hosts()
    yield _gauge("host_online", "1 if heard from within 10 s.", ["host"], {(h.host,): h.online for h in hosts})
    yield _gauge("host_drained", "1 if drained.", ["host"], {(h.host,): h.drained for h in hosts})
    yield _gauge("host_trouble", "1 if it can start no job.", ["host"], {(h.host,): bool(h.trouble) for h in hosts})
    classes = {(host.host, name): load for host in hosts for name, load in host.classes.items()}
    for name, meaning in _LOADS.items():
        of_hosts = {(host.host,): getattr(host, name) for host in hosts}
        yield _gauge(f"host_{name}", f"{meaning}, on the whole host.", ["host"], of_hosts)
        of_classes = {labels: getattr(load, name) for labels, load in classes.items()}
        yield _gauge(f"class_{name}", f"{meaning}, in one class.", ["host", "class"], of_classes)
    refusals = dict(client.operations.hosts.refusal_counts())
    yield _counter("refusals", "Attempts that failed to start.", ["host", "class", "reason"], refusals)


def _runs(client: Client) -> Iterator[Metric]:
    yield GaugeMetricFamily("jobnet_manager_leading", "1 if a manager leads.", client.manager() is not None)
    live = client.operations.runs.live()
    states = Counter(run.state for run in live)
    by_state = {(str(state),): states[state] for state in (State.PENDING, State.RUNNING)}
    yield _gauge("runs", "Runs that have not ended.", ["state"], by_state)
    yield GaugeMetricFamily("jobnet_runs_late", "Live runs past their deadline.", sum(run.late for run in live))
    missed = {(schedule.name,): schedule.missed for schedule in client.operations.schedules.all(upcoming=0, misses=0)}
    yield _counter("schedule_misses", "Ticks that started no run.", ["schedule"], missed)


def _health(client: Client) -> Iterator[Metric]:
    health = client.operations.health.report()
    problems = {("broker_full",): 0} | Counter((problem.kind,) for problem in health.problems)
    yield _gauge("problems", "What `jobnet health` says needs a person.", ["kind"], problems)
    yield GaugeMetricFamily("jobnet_managers_standing_by", "Managers ready to take over.", len(health.standbys))
    yield GaugeMetricFamily("jobnet_paused", "1 while the cluster is paused.", health.paused)
    replicas = None if health.replicas is None else sum(replica.online for replica in health.replicas)
    for name, meaning, value in [
        ("memory_bytes", "The memory that the broker uses.", health.memory.used_bytes),
        ("memory_limit_bytes", "The broker's maxmemory.", health.memory.limit_bytes),
        ("days_until_full", "Present only while the broker is known to be filling up.", health.memory.days_until_full),
        ("replicas", "The broker's replicas that are online.", replicas),
    ]:
        if value is not None:
            yield GaugeMetricFamily(f"jobnet_broker_{name}", meaning, value)


def _gauge(name: str, meaning: str, labels: list[str], values: Values) -> Metric:
    return _filled(GaugeMetricFamily(f"jobnet_{name}", meaning, labels=labels), values)


def _counter(name: str, meaning: str, labels: list[str], values: Values) -> Metric:
    return _filled(CounterMetricFamily(f"jobnet_{name}", meaning, labels=labels), values)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, values: Values) -> Metric:
    for labels, value in values.items():
        family.add_metric(labels, value)
    return family
