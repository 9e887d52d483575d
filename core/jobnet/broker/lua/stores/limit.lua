-- limit: override limits of a host or class, or return them to the agent's file.
-- Uses:    basics phases
-- ARGV:    the host's prefix; then pairs of a field of `configured` and a number, or '' to reset it.
-- Replies: "ok" | "unknown" if the agent's file has no such class.
-- Every turn first starts the waiting attempts that fit, so no arrival overtakes them after a rise.
local key = host_keys(ARGV[1])
if call('HEXISTS', key.configured, ARGV[2]) == 0 then
  return 'unknown'
end
go_on_when_full(ARGV[1])
for i = 2, #ARGV, 2 do
  if ARGV[i + 1] == '' then
    call('HDEL', key.overrides, ARGV[i])
  else
    call('HSET', key.overrides, ARGV[i], ARGV[i + 1])
  end
end
wake_agent(key)
return 'ok'
