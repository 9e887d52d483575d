-- attach: take the host's name, and make its slots agree with what really runs there.
-- Uses:    basics phases limits turn
-- ARGV:    the prefix, a new token, 0; the host's name; the agent's identity, and a description for people;
--          how long a holder counts as alive; "1" if this agent has attached before;
--          then each running attempt and its class.
-- Replies: {"ok"} | {"taken", holder} | {"replaced", holder}
-- Repeat:  harmless. Attaching starts nothing: the agent's next turn does.
local name, identity, description = ARGV[4], ARGV[5], ARGV[6]
local now = clock()
local last = call('HMGET', key.agent, 'identity', 'holder', 'heard', 'left', 'replaced')
-- A successor has another state folder than the last agent, or the host has rebooted since.
local successor = last[1] and last[1] ~= identity

if successor and ARGV[8] == '1' and last[5] == identity then
  return {'replaced', last[2]}
end
if successor and not last[4] and math.abs(now - (tonumber(last[3]) or 0)) < tonumber(ARGV[7]) then
  return {'taken', last[2]}
end

go_on_when_full(ARGV[1])
for _, stream in ipairs({key.inbox, key.stops, key.withdrawn}) do
  call('XLEN', stream) -- Clears garbage, which would fail the agent's every read.
end
if successor then
  call('HSET', key.agent, 'replaced', last[1])
  -- Its journal cannot say whether these slot holders started, so it must not start them.
  call('SUNIONSTORE', key.inherited, key.running)
end
call('HDEL', key.agent, 'left')
call('HSET', key.agent, 'identity', identity, 'holder', description, 'token', ARGV[2], 'turn', 0, 'heard', digits(now))
call('HSET', key.agent, 'format', FORMAT_VERSION)
if ARGV[8] ~= '1' then
  call('HSET', key.agent, 'joining', 1) -- The host shows as online only once this agent has stored its limits.
end
-- A host's own login may do neither of these, and needs neither: `jobnet credentials` did both.
redis.pcall('SADD', KEY.hosts, name)
redis.pcall('SETNX', KEY.format, FORMAT_VERSION)

for i = 9, #ARGV, 2 do
  local phase, class = phase_of(key, ARGV[i])
  if phase == 'waiting' then
    leave_queue(key, ARGV[i], class)
  end
  if phase ~= 'running' then
    hold_slot(ARGV[i], ARGV[i + 1])
  end
end
publish_events()
return {'ok'}
