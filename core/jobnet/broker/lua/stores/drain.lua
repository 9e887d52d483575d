-- drain: stop a host from starting anything, or let it start again.
-- Uses:    basics phases
-- ARGV:    the host's prefix; "1" to drain or "0" to undrain.
local key = host_keys(ARGV[1])
go_on_when_full(ARGV[1])
if ARGV[2] == '0' and call('HGET', key.agent, 'drained') == '1' then
  call('HSET', key.agent, 'undrained_at', digits(clock()))
  wake_agent(key)
end
call('HSET', key.agent, 'drained', ARGV[2])
