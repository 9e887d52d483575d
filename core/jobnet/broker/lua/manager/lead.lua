-- lead: take the lease if it is free, or renew it.
-- Uses:    basics
-- ARGV:    the manager's token, its name, the lease's length (0 resigns), and the id of its last commit,
--          or, if it does not lead yet, '', the id to count from, and the count of commits at its last.
-- Replies: {"leading", the time, the count of commits, the end of the last lease} | {"standby", the leader's name}
-- Repeat:  harmless.
local token, name, lease, last_commit = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4]
local now = clock()
local leader = redis.call('HMGET', KEY.leader, 'token', 'until', 'commit', 'name', 'commits')
local left = (tonumber(leader[2]) or 0) - now

if last_commit ~= '' and (leader[1] ~= token or leader[3] ~= last_commit) then
  return {'standby', leader[4]}
end
local commits, remembered = tonumber(leader[5]) or 0, tonumber(ARGV[6]) or 0
if commits < remembered then
  -- The broker has lost writes. Whoever leads does not know that, so its lease ends here. The count leaps, so that no
  -- other manager finds the same loss again.
  commits, left = remembered + 2 ^ 20, 0
  go_on_when_full(KEY.leader)
  redis.call('HSET', KEY.leader, 'commits', digits(commits), 'lost', 1)
end
-- More than a lease left means that the broker's clock went back.
if leader[1] ~= token and (lease == 0 or (left > 0 and left <= lease)) then
  go_on_when_full(KEY.leader)
  redis.call('ZREMRANGEBYSCORE', KEY.standbys, '-inf', digits(now - 60000))
  if lease == 0 then
    redis.call('ZREM', KEY.standbys, name)
  else
    redis.call('ZADD', KEY.standbys, digits(now), name)
  end
  return {'standby', leader[4]}
end
go_on_when_full(KEY.leader)
redis.call('SETNX', KEY.format, FORMAT_VERSION)
redis.call('HSET', KEY.leader, 'token', token, 'name', name, 'until', digits(now + lease))
if last_commit == '' then
  redis.call('HSET', KEY.leader, 'commit', ARGV[5])
end
return {'leading', digits(now), digits(commits), leader[2]}
