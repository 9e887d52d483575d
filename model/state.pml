/* Everything that the broker, the managers and the hosts remember. */

/* Attempts are numbered from 1 within their job. `a` is always an index into all the attempts of all jobs. */
#define LAST_JOB (JOBS - 1)
#define ALL_ATTEMPTS (JOBS * ATTEMPTS)
#define attempt(j, n) ((j) * ATTEMPTS + (n) - 1)
#define job_of(a) ((a) / ATTEMPTS)
#define number_of(a) ((a) % ATTEMPTS + 1)

#define place_of(j) ((j) == 0 -> FIRST : SECOND)
#define may_run_on(j, h) (place_of(j) == GROUP || place_of(j) == (h))
/* One host alone cannot tell whether a shared job may start. */
#define is_shared(j) (place_of(j) == GROUP || RESOURCE)

/* The states of jobs and attempts. Every variable begins as 0. */
#define none 0
#define pending 0
mtype = { sent, granted, running, finished, handed_back, failed_to_start, killed, lost }

typedef Record {
  mtype state;  /* pending, sent, or how the job ended. */
  byte number;  /* Of its latest attempt. */
  byte member;  /* The host of that attempt, while it is `sent`. */
  byte retries
}

typedef HostKeys {
  mtype phase[ALL_ATTEMPTS];   /* none, sent (which stands for waiting too), or running: it holds a slot. */
  mtype outbox[ALL_ATTEMPTS];  /* How the attempt ended, until a manager has read that. */
  mtype stop[ALL_ATTEMPTS];    /* How the attempt is to end if it has not started, until the host has read that. */
  byte claim[JOBS];            /* The number of the job's latest attempt that the host knew of after the break. */
  bit heard;                   /* The host has attached since the last break. */
  bit held                     /* The host may start no shared job. */
}

#define NOBODY 0
#define token_of(m) ((m) + 1)

/* A break is a change of Redis's replication id: a restart, a restore or a failover. */
typedef Redis {
  bit exists;
  byte leader;
  bit broken;   /* There has been a break, and no manager has noticed yet. */
  bit vouched;  /* That break was a failover from the id that is stored, so it lost nothing that was confirmed. */
  bit doubt;    /* Confirmed writes may be missing, and the hosts have not yet made up for them. */
  Record record[JOBS];
  HostKeys keys[HOSTS];
  bit announced[ALL_ATTEMPTS]  /* Users have been told that the attempt failed to start. */
}

#define PRIMARY 0
#define OLD_PRIMARY 1
#define BACKUP 2
Redis redis[3];
hidden Redis empty_redis;
#define is_confirmed(node, mechanism) ((node) == PRIMARY || !with(mechanism))

typedef Connection {
  bit open;
  bit node;        /* PRIMARY or OLD_PRIMARY. */
  bit fits_backup  /* The backup has this party's latest commit id or turn number. */
}

typedef Manager {
  Connection link;
  Record record[JOBS]  /* Its memory. */
}
Manager managers[MANAGERS];

typedef Host {
  Connection link;
  /* none; granted: on its way to the keeper; and then, as in the journal: running, or how it ended. */
  mtype knows[ALL_ATTEMPTS]
}
Host hosts[HOSTS];

hidden byte i, k, total;

inline connect(party, to) { party.open = true; party.node = to; party.fits_backup = false }
inline disconnect(party) { party.open = false; party.node = PRIMARY; party.fits_backup = false }

inline copy_record(source, target) {
  target.state = source.state; target.number = source.number; target.member = source.member; target.retries = source.retries
}
