-- attach: take the host's name, look for lost writes, and make its slots agree with what really runs there.
-- Uses:    basics phases limits turn
-- ARGV:    the prefix, a new token, 0; the host's name; the agent's identity, and a description for people;
--          how long a holder counts as alive; "1" if this agent has attached before;
--          the last turn that it remembers, and the last in its journal, or '' if that cannot be read;
--          then each running attempt and its class.
-- Replies: {"ok", the turn to count on from, the turn to which the broker went back or false, whether it is paused}
--          | {"taken", holder} | {"replaced", holder}
-- Repeat:  harmless. Attaching starts nothing: the agent's next turn does.
local name, identity, description = ARGV[4], ARGV[5], ARGV[6]
local now = clock()

-- A host's turns are numbered for ever, so a broker that has an earlier one than the host has lost writes. The host
-- then has `doubts`, and starts nothing until the manager has read its claims. While its journal cannot be read,
-- `unchecked` keeps the turn that the journal is yet to be compared with.
local function look_for_lost_writes(remembered, journalled)
  local stored = call('HMGET', key.agent, 'turn', 'doubts', 'unchecked', 'paused')
  local turn, doubts = tonumber(stored[1]) or 0, tonumber(stored[2])
  local unchecked = tonumber(stored[3]) or turn
  if remembered > turn or (journalled or 0) > unchecked then
    doubts = math.min(doubts or unchecked, unchecked)
  end
  if journalled then
    call('HDEL', key.agent, 'unchecked')
  else
    call('HSET', key.agent, 'unchecked', digits(unchecked))
  end
  if doubts then
    call('HSET', key.agent, 'doubts', digits(doubts))
    call('XADD', key.outbox, '*', 'claims', cjson.encode({token = ARGV[2]}))
  end
  -- Counting on from the clock leaves behind the numbers of any other copy, and of agents of format 2.
  return digits(math.max(turn, remembered, journalled or 0, now)), doubts and digits(doubts) or false, stored[4]
end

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
local turn, doubts, paused = look_for_lost_writes(tonumber(ARGV[9]), tonumber(ARGV[10]))
call('HDEL', key.agent, 'left')
call('HSET', key.agent, 'identity', identity, 'holder', description, 'token', ARGV[2], 'turn', turn)
call('HSET', key.agent, 'heard', digits(now), 'format', FORMAT_VERSION)
if ARGV[8] ~= '1' then
  call('HSET', key.agent, 'joining', 1) -- The host shows as online only once this agent has stored its limits.
end
-- A host's own login may do neither of these, and needs neither: `jobnet credentials` did both.
redis.pcall('SADD', KEY.hosts, name)
redis.pcall('SETNX', KEY.format, FORMAT_VERSION)

for i = 11, #ARGV, 2 do
  local phase, class = phase_of(key, ARGV[i])
  if phase == 'waiting' then
    leave_queue(key, ARGV[i], class)
  end
  if phase ~= 'running' then
    hold_slot(ARGV[i], ARGV[i + 1])
  end
end
publish_events()
return {'ok', turn, doubts, paused == '1' and 1 or 0}
