"""What the leader does once a second, besides running jobnets. Each duty is a function in a file of its own."""

from jobnet_manager.service.duties.archive_problems import check_archive
from jobnet_manager.service.duties.audit_trail import tell_of_entries_left_out, trim_audit_trail
from jobnet_manager.service.duties.awaited_members import check_awaited_members
from jobnet_manager.service.duties.blocked_jobs import tell_of_blocked_jobs
from jobnet_manager.service.duties.broker_samples import sample_broker
from jobnet_manager.service.duties.calendars import check_calendars
from jobnet_manager.service.duties.early_expiry import expire_runs_early
from jobnet_manager.service.duties.ended_set_aside import close_ended_set_aside
from jobnet_manager.service.duties.expiry import expire_runs
from jobnet_manager.service.duties.gone_hosts import forget_mistyped_hosts, forget_retired_hosts
from jobnet_manager.service.duties.held_resources import check_held_resources
from jobnet_manager.service.duties.manager_problems import store_problems
from jobnet_manager.service.duties.missed_events import ask_for_missed_events
from jobnet_manager.service.duties.name_clashes import check_group_names
from jobnet_manager.service.duties.offline_hosts import tell_of_offline_hosts
from jobnet_manager.service.duties.old_dates import forget_old_dates
from jobnet_manager.service.duties.pacing import Duty
from jobnet_manager.service.duties.packing import pack_runs
from jobnet_manager.service.duties.problems import tell_of_problems
from jobnet_manager.service.duties.purges import purge_runs
from jobnet_manager.service.duties.silent_hosts import give_up_on_silent_hosts
from jobnet_manager.service.duties.stranded_orders import check_orders_ahead
from jobnet_manager.service.duties.tails import drop_tails
from jobnet_manager.service.duties.watches import check_watches

DUTIES: list[Duty] = [
    tell_of_offline_hosts,
    give_up_on_silent_hosts,
    ask_for_missed_events,
    forget_mistyped_hosts,
    close_ended_set_aside,
    expire_runs,
    forget_old_dates,
    purge_runs,
    pack_runs,
    drop_tails,
    trim_audit_trail,
    tell_of_entries_left_out,
    check_archive,
    expire_runs_early,
    store_problems,
    check_calendars,
    check_watches,
    check_orders_ahead,
    check_held_resources,
    check_awaited_members,
    check_group_names,
    sample_broker,
    tell_of_problems,
    tell_of_blocked_jobs,
    forget_retired_hosts,  # Last, as it changes runs in the engine, and the others count on all being stored.
]
