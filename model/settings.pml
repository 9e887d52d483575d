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
 *   MANAGERS    1 or 2.
 *   RESTORES    The most restores of the broker, each from a copy made at any earlier moment.
 *   FAILOVERS   The most failovers.
 *   WITHOUT     The mechanism that is switched off, or `nothing`.
 *
 * Lost replies, crashes, reboots, changes of leader, kills and giving up have no bound.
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
  look_on_connect,     /* Every new connection looks for a break, even if its token and turn still fit. */
  claims,              /* Attaching after a break says what the host knows. */
  claim_grants,        /* That includes what is on its way to the keeper, and not yet in the journal. */
  claims_supersede,    /* A claim withdraws the job's earlier attempt, wherever that is. */
  wait_for_hosts,      /* Under doubt, the manager sends no shared job. */
  hold_on_host,        /* After a break, a host starts no shared job that it was already sent. */
  hold_slot_holders,   /* Not even one that has its slot. */
  count_claims,        /* A claimed attempt that runs counts against its resource, whatever its record says. */
  lost_if_unheard,     /* Giving up under doubt says `lost` if a host that could have run the job is unheard. */
  lost_if_claimed,     /* Giving up says `lost` if the attempt is claimed. */
  vouch_for_failovers_only, /* A restore never passes for a failover. */
  doubt_outlasts_failover   /* A failover that is vouched for does not excuse a restore before it. */
}

#define with(name) (WITHOUT != name)
