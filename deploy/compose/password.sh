# Makes the broker's password, once. `echo` is built into the shell, so the password is on no command line.
set -eu
umask 077
cd /run/jobnet

test -s password || python3 -c 'import secrets; print(secrets.token_hex(24))' > password
password=$(cat password)
test -s broker.url || echo "redis://:$password@redis:6379" > broker.url
test -s /var/lib/jobnet/users.acl || echo "user default on >$password ~* &* +@all" > /var/lib/jobnet/users.acl
