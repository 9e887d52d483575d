-- report: publish what happened on the host, free the slots of what ended, and start what now fits.
-- Uses:    basics phases limits turn
-- ARGV:    prefix, token and number (see shared/turn.lua); the last entries of `stops` and of `withdrawn` that are in the journal, or '';
--          the host's trouble and its warning, or ''; then for each event, its JSON and the attempt that it ends, or ''.
--          An attempt with '' for its JSON could not be started, and gives its slot back.
-- Replies: as a turn. A report with no events is the agent's heartbeat.

local function store_condition(trouble, warning)
  if trouble ~= agent.trouble or warning ~= agent.warning then
    call('HSET', key.agent, 'trouble', trouble, 'warning', warning)
  end
  if trouble == '' and agent.trouble ~= '' then
    call('HSET', key.agent, 'undrained_at', digits(clock()))
  end
  agent.trouble = trouble
end

local MOST_PRIORITY = 100

-- It has had its turn, so it waits ahead of all others, and needs no free waiting place.
-- A host group's attempt never waits: a copy of the broker could start it later, after it ran on another member.
local function give_slot_back(id, class)
  local is_read, attempt = pcall(cjson.decode, call('HGET', key.jobs, id) or '{}')
  if is_read and attempt.from_group then
    return end_unstarted(id, 'running', class, 'failed_to_start', 'handed_back')
  end
  call('SREM', key.running, id)
  call('SREM', key.running .. ':' .. class, id)
  enqueue(id, class, -call('HINCRBY', key.agent, 'arrivals', 1) - (MOST_PRIORITY + 1) * PRIORITY_STEP)
end

if not begin_turn() then
  return {'stale'}
end
for i, stream in ipairs({key.stops, key.withdrawn}) do
  if ARGV[3 + i] ~= '' then
    call('XTRIM', stream, 'MINID', ARGV[3 + i])
    call('XDEL', stream, ARGV[3 + i])
  end
end
store_condition(ARGV[6], ARGV[7])
for i = 8, #ARGV, 2 do
  local json, id = ARGV[i], ARGV[i + 1]
  local phase, class = phase_of(key, id)
  if json ~= '' then
    events[#events + 1] = json
    if phase then
      remove_attempt(key, id, phase, class)
    end
  elseif phase == 'running' then
    give_slot_back(id, class)
  end
end
return end_turn(promote())
