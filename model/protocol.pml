/* A model of how jobnet's managers, broker and hosts get a job started. docs/model.md explains it.
 *
 * The language is Promela, and this much of it is enough:
 *
 *   do :: A :: B od           For ever, take any one of the steps that is possible. SPIN tries every order.
 *   d_step { GUARD -> BODY }  One indivisible step, like a Lua script. It is possible only while GUARD is true.
 *   if :: A :: else fi        Take the first branch that is possible, as every `if` here lies within one step.
 *   (TEST -> A : B)           A if TEST is true, and otherwise B.
 *   proctype                  A list of steps. Its copies all run side by side.
 *   inline, #define           Text that is pasted in where it is named.
 *   mtype                     An enumeration.
 *   hidden                    A scratch variable, which is no part of the state.
 *   skip                      Does nothing. SPIN needs it where a step would otherwise end with a `for`.
 *   printf                    Speaks only when a counterexample is replayed.
 */

#include "settings.pml"
#include "state.pml"
#include "promises.pml"
#include "manager.pml"
#include "host.pml"
#include "broker.pml"

init {
  byte party, each;
  atomic {
    start_broker();
    run promises();
    run broker();
    for (party : 0 .. MANAGERS - 1) {
      run manager(party);
      for (each : 0 .. LAST_JOB) { run manager_of_job(party, each) }
    }
    for (party : 0 .. HOSTS - 1) {
      run host(party);
      for (each : 0 .. ALL_ATTEMPTS - 1) {
        if
        :: may_run_on(job_of(each), party) -> run host_of_attempt(party, each)
        :: else
        fi
      }
    }
#if FAILOVERS
    run tidy() priority 2
#endif
  }
}
