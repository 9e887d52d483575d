-- leave: the agent shuts down. The host shows as offline at once, and its name is free.
-- Uses:    basics phases limits turn
-- ARGV:    prefix, token and number (see shared/turn.lua).
-- Replies: nothing. An agent that no longer holds the name changes nothing.
if begin_turn() then
  call('HSET', key.agent, 'left', 1)
end
