/* A host `h`: its agent, its keeper, and the scripts that the agent runs on the host's keys. */

#define me hosts[h]
#define mine redis[me.link.node].keys[h]

#define is_alive(a) (me.knows[a] == granted || me.knows[a] == running)
#define has_ended(a) (me.knows[a] != none && !is_alive(a))
#define is_new(a) (me.knows[a] == none || !with(journal) && has_ended(a))
/* A later attempt in the host's own claim shows that the broker is behind, whether or not the job is shared. */
#define is_held(a) (mine.held && is_shared(job_of(a)) || mine.claim[job_of(a)] > number_of(a))

inline read_stop(a) {
  me.knows[a] = (me.knows[a] == none -> mine.stop[a] : me.knows[a]);
  mine.stop[a] = none
}

/* The broker's half of attaching. */
inline attach(where) {
  printf("Host %d attaches on node %d.\n", h, where);
  connect(me.link, where);
  for (i : 0 .. ALL_ATTEMPTS - 1) {
    if
    :: is_alive(i) && with(count_on_attach) ->
         witness(slot_given_back_to_running_job, mine.phase[i] != running);
         mine.phase[i] = running
    :: else
    fi;
    if
    :: !mine.heard && with(claims) && me.knows[i] != none && (me.knows[i] != granted || with(claim_grants)) ->
         mine.claim[job_of(i)] = number_of(i)
    :: else
    fi
  }
  mine.held = mine.held || !mine.heard && with(hold_on_host) && (is_shared(0) || is_shared(LAST_JOB));
  mine.heard = true
}

/* The agent's half. A slot holder that the journal lacks lost its grant on the way. It starts now, or goes back to
 * the queue if it is held or the host is in trouble. */
inline reconcile(in_trouble) {
  if
  :: !is_confirmed(me.link.node, confirm_attaching) -> disconnect(me.link)
  :: else ->
       for (i : 0 .. ALL_ATTEMPTS - 1) {
         read_stop(i);
         if
         :: mine.phase[i] == running && is_new(i) ->
              if
              :: in_trouble || is_held(i) && with(hold_slot_holders) -> mine.phase[i] = sent
              :: else -> me.knows[i] = granted; witness(lost_grant_recovered, true)
              fi
         :: else
         fi
       }
       skip
  fi
}

inline crash(reboot) {
  for (i : 0 .. ALL_ATTEMPTS - 1) {
    if
    :: me.knows[i] == granted -> me.knows[i] = none
    :: me.knows[i] == running && reboot -> me.knows[i] = lost
    :: else
    fi
  }
  disconnect(me.link)
}

proctype host(byte h) {
  do
  :: d_step { !me.link.open -> attach(PRIMARY); reconcile(false) }
  :: d_step { !me.link.open -> attach(PRIMARY); reconcile(true); printf("It is in trouble.\n") }
  :: d_step { !me.link.open -> attach(PRIMARY); disconnect(me.link); printf("The reply is lost.\n") }
  :: d_step { !me.link.open && redis[OLD_PRIMARY].exists -> attach(OLD_PRIMARY); reconcile(false) }

  :: d_step { printf("Host %d loses its connection.\n", h); disconnect(me.link) }
  :: d_step { printf("The agent of host %d crashes.\n", h); crash(false) }
  :: d_step { printf("Host %d reboots.\n", h); crash(true) }
  od
}

#define may_decide (me.link.open && mine.phase[a] == sent && is_new(a) && !is_held(a))
#define holds_slot(a) ((a) < ALL_ATTEMPTS && mine.phase[(a) % ALL_ATTEMPTS] == running)
#define has_slot (holds_slot(0) + holds_slot(1) + holds_slot(2) + holds_slot(3) < SLOTS || !with(host_limit))

inline end_turn(replied) {
  me.link.fits_backup = false;
  if
  :: !(replied) -> printf("The reply is lost, or no replica confirms it.\n"); disconnect(me.link)
  :: else
  fi
}

inline grant(replied) {
  printf("Host %d gives a slot to attempt %d of job %d.\n", h, number_of(a), job_of(a));
  witness(grant_on_old_primary, me.link.node == OLD_PRIMARY);
  mine.phase[a] = running;
  me.knows[a] = (replied -> granted : me.knows[a]);
  end_turn(replied)
}

/* Jobs that are not in the model may fill the host, so it can turn an attempt down at any moment. A refusal needs no
 * replica, and reaches the journal only if its reply arrives. */
inline turn_down(how, replied) {
  printf("Host %d turns down attempt %d of job %d: %e.\n", h, number_of(a), job_of(a), how);
  mine.phase[a] = none;
  publish(mine.outbox[a], how);
  me.knows[a] = (replied -> how : me.knows[a]);
  end_turn(replied)
}

#define refusal (place_of(job_of(a)) == GROUP -> handed_back : failed_to_start)

proctype host_of_attempt(byte h; byte a) {
  do
  :: d_step { may_decide && has_slot -> outcome = is_confirmed(me.link.node, confirm_grants); grant(outcome) }
  :: d_step { may_decide && has_slot -> grant(false) }
  :: d_step { may_decide -> outcome = refusal; turn_down(outcome, true) }
  :: d_step { may_decide -> outcome = refusal; turn_down(outcome, false) }

  /* The keeper needs no broker. It takes its messages in order, so a stop does not overtake a grant. */
  :: d_step { me.knows[a] == granted ->
       printf("Host %d STARTS attempt %d of job %d.\n", h, number_of(a), job_of(a));
       me.knows[a] = running;
       starts[a]++
     }
  :: d_step { me.knows[a] == running ->
       printf("Attempt %d of job %d ends on host %d.\n", number_of(a), job_of(a), h);
       me.knows[a] = finished
     }
  :: d_step { me.link.open && mine.stop[a] != none && me.knows[a] != granted ->
       printf("Host %d reads the stop for attempt %d of job %d.\n", h, number_of(a), job_of(a));
       read_stop(a)
     }

  /* A fresh result, or an old one from the journal for an attempt that has come again. */
  :: d_step { me.link.open && mine.phase[a] != none && has_ended(a) ->
       printf("Host %d reports attempt %d of job %d as %e.\n", h, number_of(a), job_of(a), me.knows[a]);
       witness(result_recalled, mine.phase[a] == sent && me.knows[a] == finished);
       mine.phase[a] = none;
       publish(mine.outbox[a], me.knows[a]);
       end_turn(true)
     }
  od
}

#undef me
