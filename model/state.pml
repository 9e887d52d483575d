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
  byte claim[JOBS];            /* The number of an attempt that the host knows, until a manager has read that. */
  bit attached;                /* The host has attached since the last break. */
  bit doubts;                  /* The host has seen that the broker lost writes. */
  bit has_claimed;             /* It has sent all its claims since it last attached. */
  /* This copy's turn number is older than the one that the host keeps with the attempt's start. */
  bit predates[ALL_ATTEMPTS]
}

#define NOBODY 0
#define token_of(m) ((m) + 1)

/* A break is a change of Redis's replication id: a restart, a restore or a failover. */
typedef Redis {
  bit exists;
  byte leader;
  bit broken;   /* There has been a break, and no manager has noticed yet. */
  bit vouched;  /* That break was a failover from the id that is stored, so it lost nothing that was confirmed. */
  bit awaits_hosts;  /* Confirmed writes may be missing, and not every host has been heard since. */
  Record record[JOBS];
  HostKeys keys[HOSTS];
  bit announced[ALL_ATTEMPTS]  /* Users have been told that the attempt failed to start. */
}

#define PRIMARY 0
#define OLD_PRIMARY 1
#define BACKUP 2
Redis redis[3];
byte restores, failovers;  /* How many there have been. */
hidden Redis empty_redis;
#define is_confirmed(node, mechanism) ((node) == PRIMARY || !with(mechanism))
/* Leading and attaching are confirmed too, so a new connection to the old primary comes to nothing. */
#define may_connect_to_old_primary(mechanism) (redis[OLD_PRIMARY].exists && !with(mechanism))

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

hidden byte i, k;
hidden mtype outcome;

inline connect(party, to) { party.open = true; party.node = to; party.fits_backup = false }
inline disconnect(party) { party.open = false; party.node = PRIMARY; party.fits_backup = false }

/* A stream is read in order, so an attempt's first end is the one that counts. */
inline publish(queue, how) { queue = (queue == none -> how : queue) }

inline copy_record(source, target) {
  target.state = source.state; target.number = source.number; target.member = source.member;
  target.retries = source.retries
}
