/* What can happen to the broker. A plain restart is a restore from a copy that was made just before it. */

inline copy_redis(from, to) {
  to.exists = from.exists; to.leader = from.leader;
  to.broken = from.broken; to.vouched = from.vouched; to.awaits_hosts = from.awaits_hosts;
  for (i : 0 .. LAST_JOB) { copy_record(from.record[i], to.record[i]) }
  for (i : 0 .. ALL_ATTEMPTS - 1) { to.announced[i] = from.announced[i] }
  for (k : 0 .. HOSTS - 1) {
    to.keys[k].attached = from.keys[k].attached; to.keys[k].doubts = from.keys[k].doubts;
    to.keys[k].has_claimed = from.keys[k].has_claimed;
    for (i : 0 .. LAST_JOB) { to.keys[k].claim[i] = from.keys[k].claim[i] }
    for (i : 0 .. ALL_ATTEMPTS - 1) {
      to.keys[k].phase[i] = from.keys[k].phase[i];
      to.keys[k].outbox[i] = from.keys[k].outbox[i];
      to.keys[k].predates[i] = from.keys[k].predates[i];
      to.keys[k].stop[i] = from.keys[k].stop[i]
    }
  }
}

inline start_broker() {
  redis[PRIMARY].exists = true;
  redis[PRIMARY].keys[HOST_A].attached = true; redis[PRIMARY].keys[HOST_B].attached = true
}

inline change_replication_id(can_vouch) {
  redis[PRIMARY].vouched = can_vouch;
  redis[PRIMARY].broken = true;
  redis[PRIMARY].keys[HOST_A].attached = false; redis[PRIMARY].keys[HOST_B].attached = false
}

inline drop_connections(to) {
  for (k : 0 .. HOSTS - 1) {
    if
    :: hosts[k].link.node == to && !hosts[k].link.fits_backup -> disconnect(hosts[k].link)
    :: else
    fi
  }
  for (k : 0 .. MANAGERS - 1) {
    if
    :: managers[k].link.node == to && !managers[k].link.fits_backup ->
         disconnect(managers[k].link);
         for (i : 0 .. LAST_JOB) { copy_record(empty_redis.record[0], managers[k].record[i]) }
    :: else
    fi
  }
}

inline retire_old_primary() {
  copy_redis(empty_redis, redis[OLD_PRIMARY]);
  drop_connections(OLD_PRIMARY);
  printf("The old primary stops answering.\n")
}

/* Tokens, commit ids and turn numbers notice only the loss of a party's own writes. If nothing looks for a break,
 * a party that has written nothing since the copy carries on after the restore. */
inline note_whether_it_fits(one, looks) { one.fits_backup = !with(looks) && one.open && one.node == PRIMARY }
inline leave_on_old_primary(one) { one.node = one.open; one.fits_backup = false }

#define nothing_is_sent (redis[PRIMARY].record[0].number == 0 && redis[PRIMARY].record[LAST_JOB].number == 0)

proctype broker() {
  do
  :: d_step { restores < RESTORES && (LATE_COPY || !redis[BACKUP].exists && nothing_is_sent) ->
       copy_redis(redis[PRIMARY], redis[BACKUP]);
       redis[BACKUP].leader = (with(manager_looks) -> NOBODY : redis[BACKUP].leader);
       for (k : 0 .. HOSTS - 1) { note_whether_it_fits(hosts[k].link, agent_reattaches) }
       for (k : 0 .. MANAGERS - 1) { note_whether_it_fits(managers[k].link, manager_looks) }
       printf("A copy of the broker is made.\n")
     }

  :: d_step { redis[BACKUP].exists ->
       printf("The broker is RESTORED from the copy.\n");
       witness(restore_after_failover, failovers);
       witness(second_restore, restores);
       restores++;
       copy_redis(redis[BACKUP], redis[PRIMARY]);
       change_replication_id(!with(vouch_for_failovers_only));
       for (k : 0 .. LAST_JOB) { excused[k] = excused[k] || RESOURCE && redis[PRIMARY].record[k].state == sent }
       drop_connections(PRIMARY);
       if
       :: restores == RESTORES -> copy_redis(empty_redis, redis[BACKUP]); skip
       :: else
       fi
     }

  /* This is the moment when replication stops. The replica that will be promoted has all that came before. Everyone
   * stays connected to the old primary, where scripts still run, but nothing more is confirmed and all will be lost. */
  :: d_step { failovers < FAILOVERS && !redis[OLD_PRIMARY].exists ->
       printf("The broker FAILS OVER. Node 1 is the old primary, and node 0 the new one.\n");
       witness(failover_while_awaiting_hosts, redis[PRIMARY].awaits_hosts);
       copy_redis(redis[PRIMARY], redis[OLD_PRIMARY]);
       change_replication_id(!redis[PRIMARY].broken);
       for (k : 0 .. HOSTS - 1) { leave_on_old_primary(hosts[k].link) }
       for (k : 0 .. MANAGERS - 1) { leave_on_old_primary(managers[k].link) }
       failovers++
     }
  :: d_step { redis[OLD_PRIMARY].exists -> retire_old_primary() }
  od
}

/* Once no host is left on the old primary, nothing that happens there can reach anyone. Retiring it at once, ahead of
 * all other steps, spares the search most of its states. */
proctype tidy() {
  do
  :: d_step { redis[OLD_PRIMARY].exists && with(confirm_attaching) && with(confirm_commits) &&
              hosts[HOST_A].link.node == PRIMARY && hosts[HOST_B].link.node == PRIMARY -> retire_old_primary() }
  od
}
