# Gives each host a login, once: renewing one would cut off its running agent.
set -eu

for host in "$@"; do
  url=/run/logins/$host/broker.url
  test -s "$url" || jobnet credentials "$host" > "$url"
done
