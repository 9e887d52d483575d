-- order: record an operator's command for the manager.
-- Uses:    basics
-- ARGV:    the key that remembers this order, for how many seconds, and the Order.
-- Repeat:  writes nothing.
go_on_when_full(KEY.requests)
if redis.call('SET', ARGV[1], 1, 'NX', 'EX', ARGV[2]) then
  redis.call('XADD', KEY.requests, '*', 'request', ARGV[3])
end
