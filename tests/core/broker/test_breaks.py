from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from jobnet.errors import BrokerAway
from tests.support.waiting import eventually


def test_each_thread_of_a_service_hears_of_a_restart_once_whichever_met_it(cluster):
    with closing(Broker(Address.parse(cluster.url))) as broker, ThreadPoolExecutor(1) as other_thread:
        broker.call("PING")
        cluster.redis.kill()
        cluster.redis.start()
        other_thread.submit(eventually, lambda: broker.call("PING")).result()
        with pytest.raises(BrokerAway, match="does not answer"):
            broker.call("PING")
        assert broker.call("PING") == other_thread.submit(broker.call, "PING").result() == b"PONG"
