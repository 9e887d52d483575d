/* A host `h`: its agent, its keeper, and the scripts that the agent runs on the host's keys. */

#define me hosts[h]
#define mine redis[me.link.node].keys[h]

#define is_alive(a) (me.knows[a] == granted || me.knows[a] == running)
#define has_ended(a) (me.knows[a] != none && !is_alive(a))
#define is_new(a) (me.knows[a] == none || !with(journal) && has_ended(a))
#define was_started(a) (me.knows[a] == running || me.knows[a] == finished)
#define is_group_attempt(a) (place_of(job_of(a)) == GROUP)

/* The keeper takes its messages in order, so a stop does not overtake a grant, and stays in the broker meanwhile. */
inline read_stop(a) {
  me.knows[a] = (me.knows[a] == none -> mine.stop[a] : me.knows[a]);
  mine.stop[a] = (me.knows[a] == granted -> mine.stop[a] : none)
}

/* The start's record has the host's turn number, and every copy of the broker but the one in use is older. */
inline hand_to_keeper(a) {
  me.knows[a] = granted;
  redis[BACKUP].keys[h].predates[a] = redis[BACKUP].exists;
  redis[PRIMARY].keys[h].predates[a] = (me.link.node == OLD_PRIMARY)
}

inline turn_down(a, how, is_journaled) {
  printf("Host %d turns down attempt %d of job %d.\n", h, number_of(a), job_of(a));
  mine.phase[a] = none;
  publish(mine.outbox[a], how);
  me.knows[a] = (is_journaled -> how : me.knows[a])
}

#define is_claimable(a) \
  (me.knows[a] == granted -> with(claim_grants) : \
   me.knows[a] != none && (me.knows[a] != handed_back || !with(claims_omit_hand_backs)))

/* The broker's half of attaching. A host always sees the loss of a turn in which it journaled a grant. It sees the
 * loss of other turns only if its agent has stayed up. */
inline attach(where, sees_other_loss) {
  printf("Host %d attaches on node %d.\n", h, where);
  connect(me.link, where);
  mine.attached = true;
  mine.doubts = mine.doubts || sees_other_loss;
  for (i : 0 .. ALL_ATTEMPTS - 1) {
    mine.doubts = mine.doubts || mine.predates[i] && (is_alive(i) || was_started(i) || me.knows[i] == failed_to_start);
    mine.predates[i] = false;
    if
    :: is_alive(i) && with(count_on_attach) ->
         witness(slot_given_back_to_running_job, mine.phase[i] != running);
         mine.phase[i] = running
    :: else
    fi
  }
  mine.has_claimed = false
}

/* A claim brings the attempt's result, if it has one. */
inline send_claims() {
  for (i : 0 .. ALL_ATTEMPTS - 1) {
    if
    :: mine.doubts && with(claims) && is_claimable(i) ->
         mine.claim[job_of(i)] = number_of(i);
         outcome = (has_ended(i) -> me.knows[i] : none);
         publish(mine.outbox[i], outcome)
    :: else
    fi
  }
  mine.has_claimed = mine.doubts
}

/* The agent's half, for the live attempts that the journal lacks. A slot holder among them lost its grant on the way.
 * Claims come last: were the doubts cleared first, such a slot holder could start beside what really runs. */
inline reconcile(in_trouble) {
  for (i : 0 .. ALL_ATTEMPTS - 1) {
    read_stop(i);
    if
    :: mine.phase[i] == none || !is_new(i)
    :: else ->
         if
         /* It got its slot from attaching, and the broker has no definition of it. */
         :: number_of(i) > redis[me.link.node].record[job_of(i)].number -> me.knows[i] = lost
         :: is_group_attempt(i) && with(hand_back_on_attach) ->
              witness(handed_back_on_attach, true);
              turn_down(i, handed_back, !in_trouble)
         :: else ->
              if
              :: mine.phase[i] == sent || in_trouble || mine.doubts && with(doubts_free_slots) -> mine.phase[i] = sent
              :: else -> hand_to_keeper(i); witness(lost_grant_recovered, true)
              fi
         fi
    fi
  }
  send_claims()
}

proctype host(byte h) {
  do
  /* An agent attaches again after a crash or any error. Here it can do so at any moment, and need not do so after a
   * turn's lost reply, which allows all that a real one does and more. */
  :: d_step { attach(PRIMARY, false); reconcile(false) }
  :: d_step { attach(PRIMARY, false); printf("It is in trouble.\n"); reconcile(true) }
  :: d_step { !me.link.open -> attach(PRIMARY, false); printf("The reply is lost.\n"); disconnect(me.link) }
  :: d_step { restores && !redis[PRIMARY].keys[h].attached -> attach(PRIMARY, true); reconcile(false) }
  :: d_step { may_connect_to_old_primary(confirm_attaching) -> attach(OLD_PRIMARY, false); reconcile(false) }

  /* Any heartbeat tells the manager that the host is heard. Only attaching can come first, unless that is switched off. */
  :: d_step { me.link.open && !mine.attached -> mine.attached = true; me.link.fits_backup = false }
  od
}

#define may_decide (me.link.open && mine.phase[a] == sent && is_new(a) && !(mine.doubts && with(doubts_stop_grants)))
#define holds_slot(a) ((a) < ALL_ATTEMPTS && mine.phase[(a) % ALL_ATTEMPTS] == running)
#define has_slot (holds_slot(0) + holds_slot(1) + holds_slot(2) + holds_slot(3) < SLOTS || !with(host_limit))

inline end_turn(replied) {
  me.link.fits_backup = false;
  if
  :: !(replied) && me.link.node == PRIMARY -> printf("The reply is lost.\n")
  :: !(replied) && me.link.node == OLD_PRIMARY -> printf("No replica confirms it.\n"); disconnect(me.link)
  :: else
  fi
}

inline grant(replied) {
  printf("Host %d gives a slot to attempt %d of job %d.\n", h, number_of(a), job_of(a));
  witness(grant_on_old_primary, me.link.node == OLD_PRIMARY);
  mine.phase[a] = running;
  if
  :: replied -> hand_to_keeper(a)
  :: else
  fi;
  end_turn(replied)
}

#define refusal (is_group_attempt(a) -> handed_back : failed_to_start)

proctype host_of_attempt(byte h; byte a) {
  do
  :: d_step { may_decide && has_slot -> grant(is_confirmed(me.link.node, confirm_grants)) }
  :: d_step { may_decide && has_slot -> grant(false) }

  /* Jobs that are not in the model may fill the host, so it can turn an attempt down at any moment. */
  :: d_step { may_decide -> turn_down(a, refusal, true); end_turn(true) }
  :: d_step { may_decide -> turn_down(a, refusal, false); end_turn(false) }

  :: d_step { me.knows[a] == granted ->
       printf("The agent of host %d crashes, and its keeper drops attempt %d of job %d.\n", h, number_of(a), job_of(a));
       me.knows[a] = none
     }
  /* The keeper needs no broker. */
  :: d_step { me.knows[a] == granted ->
       printf("Host %d STARTS attempt %d of job %d.\n", h, number_of(a), job_of(a));
       me.knows[a] = running;
       starts[a]++
     }
  /* As when its `user` or its `workdir` is wrong on this host. That differs from other ends only by its retry. */
  :: d_step { RETRIES && me.knows[a] == granted && is_group_attempt(a) ->
       printf("Host %d cannot spawn attempt %d of job %d.\n", h, number_of(a), job_of(a));
       me.knows[a] = failed_to_start
     }
  /* By itself, by a kill or by a reboot. */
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
       printf("Host %d reports attempt %d of job %d as ", h, number_of(a), job_of(a)); printm(me.knows[a]); printf(".\n");
       witness(result_recalled, mine.phase[a] == sent && me.knows[a] == finished);
       mine.phase[a] = none;
       publish(mine.outbox[a], me.knows[a]);
       end_turn(true)
     }
  od
}

#undef me
