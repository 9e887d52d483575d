"""An hourly sample of the broker, from which `jobnet health` tells when it will be full, and misses a replica."""

from msgspec.json import encode

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.health import HealthStore
from jobnet.broker.stores.memory import cached_bytes, read_memory
from jobnet.model.forecast import HOUR_MS, SAMPLES_KEPT, Sample
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.pacing import every


@every(10_000)
def sample_broker(context: Context, now: int) -> Commit:
    """A replica that joins within the hour is added to that hour's sample."""
    commit, store = Commit(when_full=True), HealthStore(context.broker)
    replicas = sum(replica.online for replica in store.server().replicas or ())
    last = next(iter(store.samples(1)), None)
    if not last or last.at // HOUR_MS != now // HOUR_MS:
        kept_bytes = max(0, read_memory(context.broker).used - cached_bytes(context.broker))
        commit.add("LPUSH", Key.BROKER_SAMPLES, encode(Sample(now, kept_bytes, replicas, context.options.keep_ms)))
        commit.add("LTRIM", Key.BROKER_SAMPLES, 0, SAMPLES_KEPT - 1)
    elif replicas > last.replicas:
        last.replicas = replicas
        commit.add("LSET", Key.BROKER_SAMPLES, 0, encode(last))
    return commit
