/* A manager `m`. Each of its steps on the broker is one commit. */

#define me managers[m]
#define db redis[me.link.node]
#define job me.record[j]
#define latest attempt(j, job.number)
#define its_keys db.keys[job.member]

#define may_commit (me.link.open && (db.leader == token_of(m) || !with(fence)))
#define may_stop (STOPS && may_commit)
#define is_heard(h) (db.keys[h].attached && !db.keys[h].doubts)
#define all_are_heard (is_heard(HOST_A) && is_heard(HOST_B))
#define claims_are_read(h) (db.keys[h].has_claimed && !db.keys[h].claim[0] && !db.keys[h].claim[LAST_JOB])

inline forget() {
  for (i : 0 .. LAST_JOB) { copy_record(empty_redis.record[0], me.record[i]) }
  disconnect(me.link)
}

/* A commit that no replica confirms counts as a lost reply. */
inline await_replica() {
  me.link.fits_backup = false;
  witness(commit_on_old_primary, me.link.node == OLD_PRIMARY);
  if
  :: !is_confirmed(me.link.node, confirm_commits) -> forget()
  :: else
  fi
}

inline lead(where) {
  printf("Manager %d leads on node %d.\n", m, where);
  connect(me.link, where);
  db.leader = token_of(m);
  if
  :: db.broken -> db.awaits_hosts = !db.vouched || db.awaits_hosts && with(wait_outlasts_failover);
                  db.broken = false; db.vouched = false
  :: else
  fi;
  for (i : 0 .. LAST_JOB) { copy_record(db.record[i], me.record[i]) }
  await_replica()
}

inline clear_doubts(h) {
  printf("Manager %d has read all the claims of host %d, and lets it go on.\n", m, h);
  db.keys[h].doubts = false; db.keys[h].has_claimed = false;
  await_replica()
}

proctype manager(byte m) {
  do
  /* A manager can take the lead at any moment, and one that had it does not know. This step is also how a manager
   * comes back from a crash, a lost reply or a refused commit: until then it has merely done nothing. */
  :: d_step {
       witness(deposed_manager, me.link.open && db.leader != token_of(m) && me.record[0].state != db.record[0].state);
       lead(PRIMARY)
     }
  :: d_step { may_connect_to_old_primary(confirm_commits) -> lead(OLD_PRIMARY) }

  :: d_step { may_commit && claims_are_read(HOST_A) -> clear_doubts(HOST_A) }
  :: d_step { may_commit && claims_are_read(HOST_B) -> clear_doubts(HOST_B) }
  :: d_step { may_commit && db.awaits_hosts && all_are_heard ->
       printf("Manager %d has heard every host.\n", m);
       witness(all_hosts_heard, true);
       db.awaits_hosts = false;
       await_replica()
     }
  od
}

inline commit() {
  copy_record(job, db.record[j]);
  await_replica()
}

#define must_wait (db.awaits_hosts && is_shared(j) && with(wait_for_hosts))
#define may_send(h) \
  (may_commit && job.state == pending && job.number < ATTEMPTS && may_run_on(j, h) \
   && !must_wait && !(RESOURCE && me.record[LAST_JOB - j].state == sent))

/* Any member may be chosen, which covers every way to judge their load, however stale. */
inline send(h) {
  printf("Manager %d sends attempt %d of job %d to host %d.\n", m, job.number + 1, j, h);
  witness(sent_while_member_unheard, is_shared(j) && !all_are_heard && me.link.node == PRIMARY);
  job.state = sent; job.number++; job.member = h;
  /* After a restore the attempt may already hold a slot, which it keeps. */
  its_keys.phase[latest] = (its_keys.phase[latest] == none -> sent : its_keys.phase[latest]);
  commit()
}

inline end_attempt(how) {
  if
  :: how == failed_to_start && is_confirmed(me.link.node, confirm_commits) -> redis[PRIMARY].announced[latest] = true
  :: else
  fi;
  excused[j] = excused[j] || RESOURCE && how == lost;
  if
  :: how == handed_back -> job.state = pending
  :: how == failed_to_start && job.retries < RETRIES -> job.state = pending; job.retries++
  :: else -> job.state = how
  fi;
  job.member = 0
}

/* Ends the latest attempt if it has no slot. Otherwise only its host can say how it ended. */
inline stop_attempt(how) {
  if
  :: its_keys.phase[latest] == sent -> its_keys.phase[latest] = none; publish(its_keys.outbox[latest], how)
  :: else
  fi;
  publish(its_keys.stop[latest], how)
}

#define may_have_run (with(lost_if_unheard) && db.awaits_hosts && !is_heard(job.member))
#define how_if_unstarted (place_of(j) == GROUP && with(giving_up_hands_back) -> handed_back : failed_to_start)

inline read_claim(h) {
  printf("Manager %d reads that host %d claims attempt %d of job %d.\n", m, h, db.keys[h].claim[j], j);
  if
  :: db.keys[h].claim[j] > job.number ->
       witness(claim_adopted, true);
       witness(claim_superseded_an_attempt, job.state == sent);
       if
       :: job.state == sent && with(claims_supersede) -> stop_attempt(killed)
       :: else
       fi;
       job.state = sent; job.number = db.keys[h].claim[j]; job.member = h
  :: else
  fi;
  db.keys[h].claim[j] = 0;
  commit()
}

proctype manager_of_job(byte m; byte j) {
  do
  :: d_step { may_send(HOST_A) -> send(HOST_A) }
  :: d_step { may_send(HOST_B) -> send(HOST_B) }

  :: d_step { may_commit && job.state == sent && its_keys.outbox[latest] != none ->
       outcome = its_keys.outbox[latest];
       printf("Manager %d records attempt %d of job %d as ", m, job.number, j); printm(outcome); printf(".\n");
       witness(retry_finished, outcome == finished && job.retries);
       witness(finished_after_hand_back, outcome == finished && job.number > job.retries + 1 && place_of(j) == GROUP);
       witness(both_jobs_finished, outcome == finished && JOBS == 2 && me.record[LAST_JOB - j].state == finished);
       witness(killed_unstarted, outcome == killed);
       its_keys.outbox[latest] = none;
       end_attempt(outcome);
       commit()
     }

  /* A host can look silent at any moment. */
  :: d_step { may_stop && job.state == sent && its_keys.phase[latest] != none ->
       printf("Manager %d gives up on attempt %d of job %d.\n", m, job.number, j);
       witness(lost_though_unstarted_in_copy, its_keys.phase[latest] == sent && may_have_run && starts[latest]);
       if
       :: !with(stop_on_host) -> end_attempt(failed_to_start)
       :: else ->
            outcome = (may_have_run -> lost : how_if_unstarted);
            stop_attempt(outcome);
            publish(its_keys.outbox[latest], lost)  /* This counts only if the attempt holds a slot. */
       fi;
       commit()
     }
  :: d_step { may_stop && job.state == pending && place_of(j) == GROUP && !must_wait ->
       printf("Manager %d finds no member for job %d, which fails to start.\n", m, j);
       job.state = failed_to_start;
       commit()
     }

  :: d_step { may_stop && (job.state == pending || job.state == sent && its_keys.phase[latest] != none) ->
       printf("Manager %d kills job %d.\n", m, j);
       if
       :: job.state == pending -> job.state = killed
       :: else -> stop_attempt(killed)
       fi;
       commit()
     }

  :: d_step { may_commit && db.keys[HOST_A].claim[j] -> read_claim(HOST_A) }
  :: d_step { may_commit && db.keys[HOST_B].claim[j] -> read_claim(HOST_B) }
  od
}

#undef me
#undef db
