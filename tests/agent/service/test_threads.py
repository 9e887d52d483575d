import threading

from jobnet_agent.service import threads
from tests.support.waiting import eventually


def test_a_thread_that_fails_says_so_and_begins_again(monkeypatch):
    said, tries = [], []
    monkeypatch.setattr(threads, "_RESTART_S", 0)
    monkeypatch.setattr(threads.log, "error", lambda text, *values: said.append(text % values))

    def loop():
        tries.append(1)
        if len(tries) == 1:
            raise ValueError("odd name")
        threading.Event().wait()

    threads.keep_running("file watch", loop)

    eventually(lambda: len(tries) == 2)
    assert said == ["The agent's file watch failed, and begins again in 0 s: ValueError('odd name')"]
