# Starts a part of the broker of docker-compose.sentinel.yml: password, node or sentinel.
# Nodes and sentinels rewrite their configuration after a failover, so each makes its own once, in its volume.
# deploy/sentinel/ has the files for real machines, and explains these settings.
set -eu
umask 077

if [ "$1" = password ]; then
  cd /run/jobnet
  test -s password || python3 -c 'import secrets; print(secrets.token_hex(24))' > password
  password=$(cat password)
  echo "redis+sentinel://:$password@sentinel1,sentinel2,sentinel3/jobnet?sentinel_password=$password" > broker.url
  exit
fi

cd /var/lib/jobnet
password=$(cat /run/jobnet/password)

first_node() {
  until address=$(getent hosts redis1); do sleep 1; done
  echo "${address%% *}"
}

node() {
  cat /etc/jobnet/redis.conf
  echo "masterauth $password"
  echo "repl-diskless-sync-delay 0"
  test "$(hostname)" = redis1 || echo "replicaof $(first_node) 6379"
}

sentinel() {
  echo "aclfile /var/lib/jobnet/users.acl"
  echo "sentinel sentinel-pass $password"
  echo "sentinel monitor jobnet $(first_node) 6379 2"
  echo "sentinel auth-pass jobnet $password"
  echo "sentinel down-after-milliseconds jobnet 4000"
  echo "sentinel failover-timeout jobnet 5000"
}

if [ ! -e own.conf ]; then
  echo "user default on >$password ~* &* +@all" > users.acl
  "$1" > new.conf
  mv new.conf own.conf
elif [ "$1" = node ]; then
  sleep 20 # Longer than a failover takes, so that a primary does not come back as the primary.
fi

test "$1" = node || exec redis-server own.conf --sentinel
exec redis-server own.conf
