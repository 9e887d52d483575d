-- schedule: an operator's change to a stored schedule, short of a deploy. The manager's own keys are left to it.
-- Uses:    basics
-- ARGV:    the schedule's key; then one of: pause BY | resume | ran RUN
-- Replies: 1, or 0 if there is no such schedule.
-- Repeat:  harmless.
local key, change = ARGV[1], ARGV[2]
if redis.call('EXISTS', key) == 0 then
  return 0
end
go_on_when_full(KEY.schedules)

if change == 'pause' then
  redis.call('HSETNX', key, 'paused_by', ARGV[3])
elseif change == 'resume' and redis.call('HDEL', key, 'paused_by') == 1 then
  redis.call('HSET', key, 'resumed_at', digits(clock()))
elseif change == 'ran' then
  redis.call('HSET', key, 'manual_run', ARGV[3])
end
return 1
