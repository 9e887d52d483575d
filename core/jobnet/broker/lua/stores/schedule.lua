-- schedule: an operator's change to a schedule. The manager's own keys are left to the manager.
-- Uses:    basics
-- ARGV:    the schedule's key and name; then one of: add RULE PLAN BY | remove | pause BY | resume | ran RUN
-- Replies: 1 if the schedule was there before, else 0. Only `add` makes one.
-- Repeat:  harmless.
local key, name, change = ARGV[1], ARGV[2], ARGV[3]
local now, existed = digits(clock()), redis.call('EXISTS', key)
if change ~= 'add' then
  if existed == 0 then
    return 0
  end
  go_on_when_full(KEY.schedules)
end

if change == 'add' then
  -- Adding the same rule again, as a deployment does, must not lose the ticks that it is owed.
  if redis.call('HGET', key, 'rule') ~= ARGV[4] then
    redis.call('HSET', key, 'rule', ARGV[4], 'rule_since', now)
  end
  redis.call('HSET', key, 'plan', ARGV[5], 'added_by', ARGV[6])
  redis.call('HSETNX', key, 'created_at', now)
  redis.call('SETNX', KEY.format, FORMAT_VERSION)
  redis.call('SADD', KEY.schedules, name)
  redis.call('XADD', KEY.schedules_changed, '*', 'name', name)
elseif change == 'remove' then
  redis.call('UNLINK', key)
  redis.call('SREM', KEY.schedules, name)
  redis.call('XADD', KEY.schedules_changed, '*', 'name', name)
elseif change == 'pause' then
  redis.call('HSETNX', key, 'paused_by', ARGV[4])
elseif change == 'resume' and redis.call('HDEL', key, 'paused_by') == 1 then
  redis.call('HSET', key, 'resumed_at', now)
elseif change == 'ran' then
  redis.call('HSET', key, 'manual_run', ARGV[4])
end
return existed
