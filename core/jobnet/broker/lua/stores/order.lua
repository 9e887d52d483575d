-- order: record an operator's command for the manager.
-- Uses:    basics
-- ARGV:    the key that remembers this order, for how many seconds, and the Order; then for a kill, its marker
--          and the prefixes of the run's hosts, so that nothing more starts even if no manager is up.
-- Repeat:  writes nothing.
go_on_when_full(KEY.requests)
if redis.call('SET', ARGV[1], 1, 'NX', 'EX', ARGV[2]) then
  redis.call('XADD', KEY.requests, '*', 'request', ARGV[3])
  for i = 5, #ARGV do
    -- After a restore the run may not have reached this host, and then no manager would take the marker down.
    local key = host_keys(ARGV[i])
    if call('SISMEMBER', key.runs, string.match(ARGV[4], '^[^/]*')) == 1 then
      call('SADD', key.markers, ARGV[4])
    end
  end
end
