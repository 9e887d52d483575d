from dataclasses import replace

from jobnet.broker.stores.notices import NoticeStore
from jobnet.files.manager_file import ManagerFile
from jobnet.model.notices import Notice, Tries
from jobnet_manager.service.notices.delivery import Courier
from jobnet_manager.service.notices.notifier import Notifier
from jobnet_manager.service.options import Options
from tests.manager.service.bench import CONFIG, DAILY
from tests.support.rules import jobnet


def test_a_throwaway_cluster_tells_nobody():
    options = Options(ManagerFile.model_validate(CONFIG), "here", None, 1, 1)
    assert Notifier(options).audience("failed") == ["ops"]
    assert Notifier(replace(options, known_hosts=frozenset(["here"]))).audience("failed") == []


def test_a_notice_is_given_up_on_after_its_last_try_and_history_says_so(bench, hook):
    hook.status = 500
    run, notices = bench.client.submit_plan(jobnet(DAILY).plan), NoticeStore(bench.broker)
    notices.post(Notice("failed", "title", "body", "ops", run))
    [(entry, _)], courier = bench.notices, Courier(bench.broker, {"ops": hook.url})
    notices.set_tries(entry, Tries(count=13))
    assert courier.deliver(entry) == 2**13
    assert 0 < courier.deliver(entry) <= 2**13 and len(hook.tries) == 1  # A new worker keeps to the pause.
    notices.set_tries(entry, Tries(count=14))
    assert courier.deliver(entry) is None
    assert bench.client.history(run)[-1].note.endswith("it answered with status 500. Gave up at try 15.")
    assert not bench.notices
