/* What must be true in every state, judged by what the jobs themselves would witness. */

byte starts[ALL_ATTEMPTS];  /* How often a process was started for the attempt, on any host. */
/* Two kinds of job may run without a place in their resource: one that was called lost, and one that a restored copy
 * had already sent, which its host can start before any manager has looked. */
bit excused[JOBS];

hidden byte attempt_starts_once, job_starts_once, host_limit_holds, resource_limit_holds, failed_to_start_is_true;
hidden byte job_starts, on_host[HOSTS], in_resource;

/* Prints its name the first time that a search comes by with the condition true. A search must print all that
 * searches.py expects of it, so none can pass just because nothing happens in it. */
#define witness(name, condition) \
  if :: (condition) -> c_code { static int seen; if (!seen) puts("reached " #name); seen = 1; } :: else fi

inline judge() {
  attempt_starts_once = true; job_starts_once = true; failed_to_start_is_true = true;
  on_host[HOST_A] = 0; on_host[HOST_B] = 0; in_resource = 0;
  for (k : 0 .. LAST_JOB) {
    job_starts = 0;
    for (i : attempt(k, 1) .. attempt(k, ATTEMPTS)) {
      job_starts = job_starts + starts[i];
      attempt_starts_once = attempt_starts_once && starts[i] <= 1;
      failed_to_start_is_true = failed_to_start_is_true && !(redis[PRIMARY].announced[i] && starts[i]);
      on_host[HOST_A] = on_host[HOST_A] + (hosts[HOST_A].knows[i] == running);
      on_host[HOST_B] = on_host[HOST_B] + (hosts[HOST_B].knows[i] == running);
      in_resource = in_resource +
        (!excused[k] && (hosts[HOST_A].knows[i] == running || hosts[HOST_B].knows[i] == running))
    }
    /* Only a hand-back or a failure to start leads to another attempt here, so nobody asked for a second start. */
    job_starts_once = job_starts_once && job_starts <= 1;
    failed_to_start_is_true =
      failed_to_start_is_true && !(redis[PRIMARY].record[k].state == failed_to_start && job_starts)
  }
  host_limit_holds = on_host[HOST_A] <= SLOTS && on_host[HOST_B] <= SLOTS;
  resource_limit_holds = !RESOURCE || in_resource <= 1
}

proctype promises() {
  do
  :: d_step {
       judge();
#ifdef ONLY
       assert(ONLY)
#else
       assert(attempt_starts_once);
       assert(job_starts_once);
       assert(host_limit_holds);
       assert(resource_limit_holds);
       assert(failed_to_start_is_true)
#endif
     }
  od
}
