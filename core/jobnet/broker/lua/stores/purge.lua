-- purge: record a purge for the manager, however full the broker is.
-- Uses:    basics
-- ARGV:    the key that remembers this request, for how many seconds, and the Purge.
-- Repeat:  writes nothing.
go_on_when_full(KEY.purges)
if redis.call('SET', ARGV[1], 1, 'NX', 'EX', ARGV[2]) then
  redis.call('XADD', KEY.purges, '*', 'purge', ARGV[3])
end
