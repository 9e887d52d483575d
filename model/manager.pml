/* A manager `m`. Each of its steps on the broker is one commit. */

#define me managers[m]
#define db redis[me.link.node]
#define job me.record[j]
#define latest attempt(j, job.number)
#define its_keys db.keys[job.member]

#define may_commit (me.link.open && (db.leader == token_of(m) || !with(fence)))
#define is_unheard(j) \
  (may_run_on(j, HOST_A) && !db.keys[HOST_A].heard || may_run_on(j, HOST_B) && !db.keys[HOST_B].heard)
#define is_claimed_from(j, n) (db.keys[HOST_A].claim[j] >= (n) || db.keys[HOST_B].claim[j] >= (n))
#define is_made_up_for(j) (!is_unheard(j) && !is_claimed_from(j, me.record[j].number + 1))
#define claim_runs(j, h) (db.keys[h].claim[j] && db.keys[h].phase[attempt(j, db.keys[h].claim[j])] == running)
#define has_place(j) \
  (me.record[j].state == sent || with(count_claims) && (claim_runs(j, HOST_A) || claim_runs(j, HOST_B)))
#define is_overfull (RESOURCE && has_place(0) && has_place(LAST_JOB))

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
  :: db.broken -> db.doubt = !db.vouched || db.doubt && with(doubt_outlasts_failover);
                  db.broken = false; db.vouched = false
  :: else
  fi;
  for (i : 0 .. LAST_JOB) { copy_record(db.record[i], me.record[i]) }
  await_replica()
}

inline release(h) {
  printf("Manager %d ends the hold on host %d.\n", m, h);
  db.keys[h].held = false;
  await_replica()
}

proctype manager(byte m) {
  do
  /* A lease can run out at any moment, and the manager that had it does not know. */
  :: d_step { !me.link.open -> lead(PRIMARY) }
  :: d_step { !me.link.open && redis[OLD_PRIMARY].exists -> lead(OLD_PRIMARY) }

  :: d_step { me.link.open ->
       printf("Manager %d crashes, loses a reply or has a commit refused.\n", m);
       witness(deposed_manager, db.leader != token_of(m) && me.record[0].state != db.record[0].state);
       forget()
     }

  :: d_step { may_commit && db.doubt && is_made_up_for(0) && is_made_up_for(LAST_JOB) && !is_overfull ->
       printf("Manager %d ends the doubt: every host is heard, every claim adopted, and no resource overfull.\n", m);
       db.doubt = false;
       witness(doubt_ended, true);
       await_replica()
     }
  :: d_step { may_commit && !db.doubt && db.keys[HOST_A].held -> release(HOST_A) }
  :: d_step { may_commit && !db.doubt && db.keys[HOST_B].held -> release(HOST_B) }
  od
}

inline commit() {
  copy_record(job, db.record[j]);
  await_replica()
}

/* An attempt that already holds a slot keeps it. */
inline put_in_inbox() {
  job.state = sent;
  its_keys.phase[latest] = (its_keys.phase[latest] == none -> sent : its_keys.phase[latest])
}

#define may_send(h) \
  (may_commit && job.state == pending && job.number < ATTEMPTS && may_run_on(j, h) \
   && !(db.doubt && is_shared(j) && with(wait_for_hosts)) && !(RESOURCE && has_place(LAST_JOB - j)))

/* Any member may be chosen, which covers every way to judge their load, however stale. */
inline send(h) {
  printf("Manager %d sends attempt %d of job %d to host %d.\n", m, job.number + 1, j, h);
  witness(sent_while_member_unheard, is_shared(j) && is_unheard(j) && me.link.node == PRIMARY);
  job.number++; job.member = h;
  put_in_inbox();
  commit()
}

inline end_attempt(how) {
  if
  :: how == failed_to_start && is_confirmed(me.link.node, confirm_commits) -> redis[PRIMARY].announced[latest] = true
  :: else
  fi;
  called_lost[j] = called_lost[j] || RESOURCE && how == lost;
  if
  :: how == handed_back -> job.state = pending
  :: how == failed_to_start && job.retries < RETRIES -> job.state = pending; job.retries++
  :: else -> job.state = how
  fi;
  job.member = 0
}

/* The outbox is read in order, so an attempt's first end is the one that counts. */
inline publish(queue, how) { queue = (queue == none -> how : queue) }

/* Ends the latest attempt if it has no slot. Otherwise only its host can say how it ended. */
inline stop_attempt(how) {
  if
  :: its_keys.phase[latest] == sent -> its_keys.phase[latest] = none; publish(its_keys.outbox[latest], how)
  :: else
  fi;
  publish(its_keys.stop[latest], how)
}

#define may_have_run \
  (with(lost_if_unheard) && db.doubt && is_unheard(j) || with(lost_if_claimed) && is_claimed_from(j, job.number))

hidden mtype outcome;

inline adopt(h) {
  printf("Manager %d adopts attempt %d of job %d, which host %d claims.\n", m, db.keys[h].claim[j], j, h);
  witness(claim_adopted, true);
  witness(claim_superseded_an_attempt, job.state == sent && job.member != h);
  if
  :: job.state == sent && with(claims_supersede) -> stop_attempt(killed)
  :: else
  fi;
  job.number = db.keys[h].claim[j]; job.member = h;
  put_in_inbox();
  commit()
}

proctype manager_of_job(byte m; byte j) {
  do
  :: d_step { may_send(HOST_A) -> send(HOST_A) }
  :: d_step { may_send(HOST_B) -> send(HOST_B) }

  :: d_step { may_commit && job.state == sent && its_keys.outbox[latest] != none ->
       outcome = its_keys.outbox[latest];
       printf("Manager %d records attempt %d of job %d as %e.\n", m, job.number, j, outcome);
       witness(retry_finished, outcome == finished && job.retries);
       witness(finished_after_hand_back, outcome == finished && job.number > job.retries + 1);
       witness(both_jobs_finished, outcome == finished && JOBS == 2 && me.record[LAST_JOB - j].state == finished);
       witness(killed_unstarted, outcome == killed);
       its_keys.outbox[latest] = none;
       end_attempt(outcome);
       commit()
     }

  /* A host can look silent at any moment. */
  :: d_step { may_commit && job.state == sent && its_keys.phase[latest] != none ->
       printf("Manager %d gives up on attempt %d of job %d.\n", m, job.number, j);
       witness(lost_under_doubt, its_keys.phase[latest] == sent && may_have_run && starts[latest]);
       if
       :: !with(stop_on_host) -> end_attempt(failed_to_start)
       :: else ->
            outcome = (may_have_run -> lost : failed_to_start);
            stop_attempt(outcome);
            publish(its_keys.outbox[latest], lost)  /* This counts only if the attempt holds a slot. */
       fi;
       commit()
     }
  :: d_step { may_commit && job.state == pending && place_of(j) == GROUP && !(db.doubt && with(wait_for_hosts)) ->
       printf("Manager %d finds no member for job %d, which fails to start.\n", m, j);
       job.state = failed_to_start;
       commit()
     }

  :: d_step { may_commit && (job.state == pending || job.state == sent && its_keys.phase[latest] != none) ->
       printf("Manager %d kills job %d.\n", m, j);
       if
       :: job.state == pending -> job.state = killed
       :: else -> stop_attempt(killed)
       fi;
       commit()
     }

  :: d_step { may_commit && db.keys[HOST_A].claim[j] > job.number -> adopt(HOST_A) }
  :: d_step { may_commit && db.keys[HOST_B].claim[j] > job.number -> adopt(HOST_B) }
  od
}

#undef me
#undef db
