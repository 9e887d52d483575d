-- configure: store the limits in the agent's file. An override ends when its limit changes in the file.
-- Uses:    basics phases limits turn
-- ARGV:    prefix, token and number (see shared/turn.lua); then pairs of a field, "max_running CLASS" or "max_waiting CLASS", and its
--          number, or '' where it is left out.
-- Replies: as a turn that starts nothing and asks for more, so that the agent can reconcile in between.
if not begin_turn() then
  return {'stale'}
end
local configured = {}
for i = 4, #ARGV, 2 do
  configured[ARGV[i]] = ARGV[i + 1]
end
local before = call('HGETALL', key.configured)
for i = 1, #before, 2 do
  if configured[before[i]] ~= before[i + 1] then
    call('HDEL', key.overrides, before[i])
    call('HDEL', key.configured, before[i])
  end
end
for field, value in pairs(configured) do
  call('HSET', key.configured, field, value)
end
call('HDEL', key.agent, 'joining')
return end_turn(false)
