-- order: record an operator's command for the manager.
-- Uses:    basics
-- ARGV:    the key that remembers this order, for how many seconds, and the Order; then for a kill, its marker
--          and the hosts' sets of markers, so that nothing more starts even if no manager is up.
-- Repeat:  writes nothing.
go_on_when_full(KEY.requests)
if redis.call('SET', ARGV[1], 1, 'NX', 'EX', ARGV[2]) then
  redis.call('XADD', KEY.requests, '*', 'request', ARGV[3])
  for i = 5, #ARGV do
    call('SADD', ARGV[i], ARGV[4])
  end
end
