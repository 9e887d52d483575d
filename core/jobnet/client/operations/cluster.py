"""Operations on the cluster as a whole: its manager, its clock, its pause and its channels."""

import secrets

from jobnet.broker.stores.answers import await_answer
from jobnet.broker.stores.pauses import read_pauses, set_paused
from jobnet.client.operations.connection import Connection
from jobnet.errors import JobnetError, NoManager, NotFound
from jobnet.model.notices import Notice
from jobnet.model.times import format_duration
from jobnet.text import quoted, suggestion

_PATIENCE_S = 90


class ClusterOperations:
    def __init__(self, connection: Connection, by: str) -> None:
        self._connection, self._by = connection, by

    def manager(self) -> str | None:
        """Which manager leads, if one does."""
        return self._connection.runs.manager()[0]

    def time(self) -> int:
        """Now in milliseconds, on the broker's clock, which every stored time is on."""
        return self._connection.broker.time()

    def pause(self) -> str:
        """Start no job anywhere, and fire no tick, until `resume`. It needs no manager."""
        before = set_paused(self._connection.broker, True, self._by)
        if before.since is not None:
            return f"The cluster was already paused, by {before.by}."
        return "The cluster is paused. Running jobs go on, and no other starts until `jobnet resume`."

    def resume(self, seen: str = "") -> str:
        """With `seen`, a stamp from `health`, it ends only the pause of that time."""
        from jobnet.client.operations.restores import about_unheard_hosts  # It brings the reading of runs with it.

        unheard = about_unheard_hosts(self._connection) if read_pauses(self._connection.broker).restore else ""
        if (since := set_paused(self._connection.broker, False, self._by, seen=seen).since) is None:
            return "The cluster was not paused."
        return f"The cluster goes on, after a pause of {format_duration(max(0, self.time() - since))}.{unheard}"

    def send_test_notice(self, channel: str) -> str:
        """Have the manager send a notice as it does real ones, but with one try. Raises unless it is delivered."""
        from jobnet.broker.stores.notices import NoticeStore  # It brings the manager's side of the broker with it.

        manager, settings = self._connection.runs.manager()
        if not manager or not settings:
            raise NoManager("No manager is up, so nothing was sent. Start one with `jobnet manager --config FILE`.")
        if channel not in settings.channels:
            named = "of that name" if "/" in channel else quoted(channel)  # It may be a URL, with its secret.
            fix = suggestion(channel, settings.channels) or " Add it to `channels` in the manager's file."
            raise NotFound(f"The manager defines no channel {named}.{fix}")
        request = secrets.token_hex(12)
        body = f"{self._by} asked for this test of channel {quoted(channel)}. Nothing needs doing."
        notice = Notice("test", "jobnet: test notice", body, channel, is_bad_news=False, request=request)
        NoticeStore(self._connection.broker).post(notice)
        for _ in range(_PATIENCE_S):
            if answer := await_answer(self._connection.broker, request, 1000):
                if not answer.accepted:
                    raise JobnetError(answer.message)
                return answer.message
        raise JobnetError(f"The notice is still queued after {_PATIENCE_S} s. The manager's log says what holds it up.")
