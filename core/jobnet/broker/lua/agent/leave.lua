-- leave: the agent stops. The host shows as offline at once, and its name is free.
-- Uses:    basics phases limits turn
if begin_turn() then
  call('HSET', key.agent, 'left', 1)
end
