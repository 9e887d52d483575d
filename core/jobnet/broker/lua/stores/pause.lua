-- pause: pause the whole cluster, or resume it. Each host gets its own flag, as its login can read no other key.
-- Uses:    basics phases
-- ARGV:    the Pauses as they were read, or ''; the new Pauses; "1" to pause or "0" to resume; the request that
--          tells the manager; the text before and after a host's name in its prefix.
-- Replies: 1 | 0 if someone else has changed the Pauses since they were read.
if (redis.call('GET', KEY.pauses) or '') ~= ARGV[1] then
  return 0
end
go_on_when_full(KEY.pauses)
redis.call('SET', KEY.pauses, ARGV[2])
for _, host in ipairs(redis.call('SMEMBERS', KEY.hosts)) do
  local key = host_keys(ARGV[5] .. host .. ARGV[6])
  if ARGV[3] == '1' then
    call('HSET', key.agent, 'paused', 1)
  elseif call('HDEL', key.agent, 'paused') == 1 then
    wake_agent(key)
  end
end
redis.call('XADD', KEY.requests, '*', 'request', ARGV[4])
return 1
