# Hands the primary's role to another node, and loses no write. Run it as root on the primary's machine.
# SENTINEL FAILOVER alone would promote a replica while this node still takes writes.
set -eu
REDISCLI_AUTH=$(cat /etc/jobnet/password)
export REDISCLI_AUTH

node() { redis-cli -e -s /run/redis/redis.sock "$@"; }
this=$(node CONFIG GET replica-announce-ip | tail -n 1)
sentinel() { redis-cli -e --tls --cacert /etc/redis/broker.crt -h "$this" -p 26379 SENTINEL "$@"; }
primary() { sentinel GET-MASTER-ADDR-BY-NAME jobnet | head -n 1; }

has_moved() { new=$(primary) && test -n "$new" && test "$new" != "$this"; }

# ROLE gives the primary's offset, and then each replica's address, port and offset.
replicas_have_everything() {
  set -- $(node ROLE)
  test $# = 8 && test "$5" = "$2" && test "$8" = "$2"
}

within_10_seconds() {
  for _ in $(seq 100); do
    "$1" && return
    sleep 0.1
  done
  echo "$2" >&2
  exit 1
}

if has_moved; then
  echo "The primary is $new, not this machine. Nothing was changed."
  exit
fi

trap 'node CLIENT UNPAUSE > /dev/null' EXIT
node CLIENT PAUSE 30000 WRITE > /dev/null
within_10_seconds replicas_have_everything "Nothing was changed, as two replicas are not up to date. See jobnet health."
sentinel FAILOVER jobnet > /dev/null
within_10_seconds has_moved "The sentinels have not named another primary. See their logs, and jobnet health."
node REPLICAOF "$new" 6379 > /dev/null
node CONFIG REWRITE > /dev/null
node CLIENT KILL TYPE normal > /dev/null
echo "The primary is now $new."
