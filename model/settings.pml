/* The bounds of a search, and the mechanisms that can be switched off.
 *
 * searches.py gives each search a value for all of these:
 *
 *   JOBS        1 or 2.
 *   FIRST       Where the first job runs: HOST_A, HOST_B or GROUP, which has both as members.
 *   SECOND      The same for the second job.
 *   RESOURCE    1 if both jobs use one resource, of size 1.
 *   ATTEMPTS    The most attempts of a job.
 *   RETRIES     How often a job is retried when it fails to start.
 *   STOPS       1 if jobs can be killed and given up on.
 *   MANAGERS    1 or 2.
 *   RESTORES    The most restores of the broker.
 *   LATE_COPY   1 if their copies are made at any moment, and 0 if there is one, from before anything was sent.
 *   FAILOVERS   The most failovers.
 *   WITHOUT     The mechanism that is switched off, or `nothing`.
 *
 * Lost replies, crashes and changes of leader have no bound.
 */

#define HOSTS 2
#define HOST_A 0
#define HOST_B 1
#define GROUP 2
#define SLOTS 1 /* Each host's limit. */

mtype:mechanism = {
  nothing,
  journal,             /* A host never decides an attempt that its journal knows. */
  host_limit,          /* The host's own script checks its limit, whatever the manager believed. */
  count_on_attach,     /* Attaching gives a slot to whatever really runs. */
  fence,               /* A commit checks the leader's token. */
  stop_on_host,        /* Giving up races admission on the host's keys. The manager does not just declare it. */

  confirm_grants,      /* A host acts on a grant only once a replica has it. */
  confirm_attaching,   /* The same for attaching, which can start the attempts that hold a slot. */
  confirm_commits,     /* The same for what a manager announces. */

  agent_reattaches,    /* An agent attaches on every new connection, even if its turn number still fits. */
  manager_looks,       /* A manager looks for a break on every new connection, even if its commit id still fits. */
  hand_back_on_attach, /* Attaching hands back every group attempt that the journal does not know. */
  doubts_stop_grants,  /* A host that has seen a loss grants nothing until its claims are adopted. */
  doubts_free_slots,   /* Nor does it start the slot holders that it finds unstarted. */
  claims,              /* A host that has seen a loss says what its journal knows. */
  claim_grants,        /* That includes what is on its way to the keeper, and not yet in the journal. */
  claims_omit_hand_backs,    /* An attempt that was handed back or taken back is not adopted. */
  claims_supersede,    /* Adopting a claim withdraws the job's earlier attempt. */
  wait_for_hosts,      /* After a break, the manager sends no shared job until every host is heard. */
  lost_if_unheard,     /* Giving up meanwhile says `lost` if the attempt's host is unheard. */
  giving_up_hands_back,      /* Otherwise a group job returns to its line, as another member may have run it. */
  vouch_for_failovers_only,  /* A restore never passes for a failover. */
  wait_outlasts_failover     /* A failover that is vouched for does not excuse a restore before it. */
}

#define with(name) (WITHOUT != name)
