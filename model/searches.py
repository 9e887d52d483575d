"""The searches that `make model` runs. Their bounds are explained in settings.pml.

Everything at once would be too many states, so each search lets a few kinds of fault meet.
"""

from dataclasses import dataclass

from model import spin

_USUAL_BOUNDS: spin.Settings = {
    "JOBS": 1,
    "FIRST": "GROUP",
    "SECOND": "GROUP",
    "RESOURCE": 0,
    "ATTEMPTS": 2,
    "RETRIES": 1,
    "STOPS": 1,
    "MANAGERS": 1,
    "RESTORES": 0,
    "LATE_COPY": 1,
    "FAILOVERS": 0,
}
_ONE_ATTEMPT: spin.Settings = {"ATTEMPTS": 1, "RETRIES": 0}


@dataclass(frozen=True)
class Search:
    bounds: spin.Settings
    """Those that differ from the usual."""
    reaches: set[str]
    """The witnesses that it must come by."""
    needs: dict[str, str]
    """Mechanisms, each with the promise that must break within these bounds when it is switched off."""

    @property
    def settings(self) -> spin.Settings:
        return {**_USUAL_BOUNDS, **self.bounds, "WITHOUT": "nothing"}

    def settings_without(self, mechanism: str) -> spin.Settings:
        return {**self.settings, "WITHOUT": mechanism, "ONLY": self.needs[mechanism]}


SEARCHES = {
    "two managers": Search(
        {"MANAGERS": 2},
        reaches={"deposed_manager", "retry_finished", "finished_after_hand_back", "killed_unstarted"},
        needs={"fence": "attempt_starts_once", "stop_on_host": "failed_to_start_is_true"},
    ),
    "two jobs": Search(
        {"JOBS": 2, "SECOND": "HOST_A", "MANAGERS": 2, **_ONE_ATTEMPT},
        reaches={"both_jobs_finished", "lost_grant_recovered", "handed_back_on_attach"},
        needs={"host_limit": "host_limit_holds"},
    ),
    "failover": Search(
        {"FAILOVERS": 1, "MANAGERS": 2, "RETRIES": 0},
        reaches={"commit_on_old_primary", "grant_on_old_primary", "sent_while_member_unheard", "deposed_manager"},
        needs={"confirm_grants": "job_starts_once"},
    ),
    "failover, one host": Search(
        {"FAILOVERS": 1, "FIRST": "HOST_A"},
        reaches={"grant_on_old_primary", "lost_grant_recovered", "retry_finished"},
        needs={"confirm_attaching": "failed_to_start_is_true", "confirm_commits": "failed_to_start_is_true"},
    ),
    "restore": Search(
        {"RESTORES": 1},
        reaches={"claim_superseded_an_attempt", "lost_though_unstarted_in_copy", "all_hosts_heard", "retry_finished"},
        needs={
            "agent_reattaches": "job_starts_once",
            "manager_looks": "failed_to_start_is_true",
            "hand_back_on_attach": "job_starts_once",
            "claims": "attempt_starts_once",
            "claim_grants": "attempt_starts_once",
            "wait_for_hosts": "attempt_starts_once",
        },
    ),
    "restore, no retry": Search(
        {"RESTORES": 1, "RETRIES": 0},
        reaches={"finished_after_hand_back", "lost_though_unstarted_in_copy"},
        needs={"giving_up_hands_back": "failed_to_start_is_true", "vouch_for_failovers_only": "attempt_starts_once"},
    ),
    "restore, one host": Search(
        {"RESTORES": 1, "FIRST": "HOST_A"},
        reaches={"claim_adopted", "result_recalled", "slot_given_back_to_running_job"},
        needs={
            "journal": "attempt_starts_once",
            "doubts_stop_grants": "job_starts_once",
            "claims_supersede": "job_starts_once",
            "lost_if_unheard": "failed_to_start_is_true",
        },
    ),
    "restore, two jobs": Search(
        {"RESTORES": 1, "JOBS": 2, "FIRST": "HOST_A", "SECOND": "HOST_A", "STOPS": 0, **_ONE_ATTEMPT},
        reaches={"both_jobs_finished", "slot_given_back_to_running_job"},
        needs={"count_on_attach": "host_limit_holds", "doubts_free_slots": "host_limit_holds"},
    ),
    "restore, a resource": Search(
        {"RESTORES": 1, "JOBS": 2, "FIRST": "HOST_A", "SECOND": "HOST_B", "RESOURCE": 1, "STOPS": 0, **_ONE_ATTEMPT},
        reaches={"both_jobs_finished", "claim_adopted"},
        needs={"wait_for_hosts": "resource_limit_holds"},
    ),
    "two restores": Search(
        {"RESTORES": 2, "LATE_COPY": 0, "STOPS": 0, "RETRIES": 0},
        reaches={"second_restore", "claim_adopted"},
        needs={"claims_omit_hand_backs": "job_starts_once"},
    ),
    "restore and failover": Search(
        {"RESTORES": 1, "FAILOVERS": 1, "STOPS": 0, **_ONE_ATTEMPT},
        reaches={"restore_after_failover", "failover_while_awaiting_hosts"},
        needs={"wait_outlasts_failover": "attempt_starts_once"},
    ),
}
