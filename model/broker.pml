/* What can happen to the broker. A plain restart is a restore from a copy that was made just before it. */

byte restores, failovers;

inline copy_redis(from, to) {
  to.exists = from.exists; to.leader = from.leader;
  to.broken = from.broken; to.vouched = from.vouched; to.doubt = from.doubt;
  for (i : 0 .. LAST_JOB) { copy_record(from.record[i], to.record[i]) }
  for (i : 0 .. ALL_ATTEMPTS - 1) { to.announced[i] = from.announced[i] }
  for (k : 0 .. HOSTS - 1) {
    to.keys[k].heard = from.keys[k].heard; to.keys[k].held = from.keys[k].held;
    for (i : 0 .. LAST_JOB) { to.keys[k].claim[i] = from.keys[k].claim[i] }
    for (i : 0 .. ALL_ATTEMPTS - 1) {
      to.keys[k].phase[i] = from.keys[k].phase[i];
      to.keys[k].outbox[i] = from.keys[k].outbox[i];
      to.keys[k].stop[i] = from.keys[k].stop[i]
    }
  }
}

inline start_broker() {
  redis[PRIMARY].exists = true; redis[PRIMARY].keys[HOST_A].heard = true; redis[PRIMARY].keys[HOST_B].heard = true
}

inline change_replication_id(can_vouch) {
  redis[PRIMARY].vouched = can_vouch;
  redis[PRIMARY].broken = true;
  redis[PRIMARY].keys[HOST_A].heard = false; redis[PRIMARY].keys[HOST_B].heard = false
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

/* Tokens, commit ids and turn numbers notice only the loss of a party's own writes. If nothing looks for a break,
 * a party that has written nothing since the copy carries on after the restore. */
inline note_whether_it_fits(one) { one.fits_backup = !with(look_on_connect) && one.open && one.node == PRIMARY }
inline leave_on_old_primary(one) { one.node = one.open; one.fits_backup = false }

proctype broker() {
  do
  :: d_step { restores < RESTORES ->
       copy_redis(redis[PRIMARY], redis[BACKUP]);
       redis[BACKUP].leader = (with(look_on_connect) -> NOBODY : redis[BACKUP].leader);
       for (k : 0 .. HOSTS - 1) { note_whether_it_fits(hosts[k].link) }
       for (k : 0 .. MANAGERS - 1) { note_whether_it_fits(managers[k].link) }
       printf("A copy of the broker is made.\n")
     }

  :: d_step { redis[BACKUP].exists ->
       printf("The broker is RESTORED from the copy.\n");
       witness(restore_after_failover, failovers);
       witness(second_restore, restores);
       restores++;
       copy_redis(redis[BACKUP], redis[PRIMARY]);
       change_replication_id(!with(vouch_for_failovers_only));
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
       witness(failover_under_doubt, redis[PRIMARY].doubt);
       copy_redis(redis[PRIMARY], redis[OLD_PRIMARY]);
       change_replication_id(!redis[PRIMARY].broken);
       for (k : 0 .. HOSTS - 1) { leave_on_old_primary(hosts[k].link) }
       for (k : 0 .. MANAGERS - 1) { leave_on_old_primary(managers[k].link) }
       failovers++
     }

  :: d_step { redis[OLD_PRIMARY].exists ->
       printf("The old primary stops answering.\n");
       drop_connections(OLD_PRIMARY);
       copy_redis(empty_redis, redis[OLD_PRIMARY]);
       skip
     }
  od
}
