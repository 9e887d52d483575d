-- retire: note that an offline host is gone for good. A manager then ends its jobs and deletes its keys.
-- Uses:    basics
-- ARGV:    the host's prefix and name; how long an agent counts as online after its last heartbeat.
-- Replies: 1 | 0 if the host is online.
-- Repeat:  harmless.
local key = host_keys(ARGV[1])
local agent = call('HMGET', key.agent, 'heard', 'left')
if not agent[2] and math.abs(clock() - (tonumber(agent[1]) or 0)) < tonumber(ARGV[3]) then
  return 0
end
go_on_when_full(ARGV[1])
redis.call('HSET', KEY.hosts_retiring, ARGV[2], agent[1] or '')
return 1
