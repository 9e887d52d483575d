-- What the agent's scripts share. Each call that an attached agent makes is a numbered turn, which opens with
-- `begin_turn` and replies with `end_turn`. Only turns hand out slots, so none goes to an absent agent.
--
-- ARGV:    the host's prefix, the agent's token, the turn's number, then the script's own.
-- Replies: {"ok", more, the Attempts to start or watch, the Ended of those that will never start},
--          where `more` asks for another turn at once; or {"stale"}.
-- Repeat:  each turn's number must follow the last. A repeat, a replaced agent and a broker
--          restored from an older copy all get "stale" with nothing written, and must attach.
local MOST_PROMOTIONS, MOST_GRANTED_BYTES, MOST_ENTRY_BYTES = 1000, 4194304, 262144
local key = host_keys(ARGV[1])
local events, granted, refused = {}, {}, {}
local granted_bytes = 0
-- `agent` has what the host's `agent` hash held as the turn began.
local agent, limits, markers

-- False if this is not the turn that the broker expects. Otherwise the turn counts as a heartbeat.
local function begin_turn()
  local stored = call('HMGET', key.agent, 'token', 'turn', 'drained', 'paused', 'trouble', 'warning', 'doubts')
  if stored[1] ~= ARGV[2] or tonumber(stored[2]) ~= ARGV[3] - 1 then
    return false
  end
  go_on_when_full(ARGV[1])
  call('HSET', key.agent, 'turn', ARGV[3], 'heard', digits(clock()))
  -- A host that has seen the broker lose writes grants nothing until the manager has read its claims.
  local paused = stored[4] == '1' or stored[7] ~= false
  agent = {drained = stored[3] == '1', paused = paused, trouble = stored[5] or '', warning = stored[6] or ''}
  return true
end

local function limit_of(class)
  limits = limits or limits_of(key)
  return limits[class]
end

local function has_slot(class)
  local starts_jobs = not agent.drained and not agent.paused and agent.trouble == ''
  return starts_jobs and running_in(key, class) < limit_of(class).max_running
end

-- A kill of many attempts takes several commits. Its marker, a prefix of their ids, keeps them from starting meanwhile.
local function is_being_killed(id)
  markers = markers or call('SMEMBERS', key.markers)
  for _, prefix in ipairs(markers) do
    if string.sub(id, 1, #prefix) == prefix then
      return true
    end
  end
  return false
end

local function end_unstarted(id, phase, class, state, reason, fields)
  remove_attempt(key, id, phase, class)
  local ended = event('ended', id, ',"state":"' .. state .. '","reason":"' .. reason .. '"' .. (fields or ''))
  events[#events + 1] = ended
  refused[#refused + 1] = ended
end

local function hold_slot(id, class)
  call('HSET', key.phases, id, 'running ' .. class)
  call('SADD', key.running, id)
  if class ~= '' then
    call('SADD', key.running .. ':' .. class, id)
  end
  events[#events + 1] = event('running', id)
end

-- Have the agent start the attempt. If its definition is gone, the agent finds that out when it compares its books.
local function hand_over(id)
  local attempt = call('HGET', key.jobs, id)
  if attempt then
    granted[#granted + 1], granted_bytes = attempt, granted_bytes + #attempt
  end
end

local function grant(id, class)
  hold_slot(id, class)
  hand_over(id)
end

-- Give the attempt a waiting place. Those of the lowest rank leave first.
local function enqueue(id, class, rank)
  call('HSET', key.phases, id, 'waiting ' .. class)
  call('ZADD', key.waiting .. ':' .. class, digits(rank), id)
  call('SADD', key.queues, class)
  events[#events + 1] = event('waiting', id)
end

-- The first waiting attempt that can leave its queue: it fits, or its class is gone.
-- Only the head of each class's queue is looked at, however many wait.
local function next_to_leave()
  local first, first_class, first_rank
  local queues = call('SMEMBERS', key.queues)
  local host_has_slot = #queues > 0 and has_slot('')
  for _, class in ipairs(queues) do
    if not limit_of(class) or (host_has_slot and (class == '' or has_slot(class))) then
      local head = call('ZRANGE', key.waiting .. ':' .. class, 0, 0, 'WITHSCORES')
      if head[1] and (not first or tonumber(head[2]) < first_rank) then
        first, first_class, first_rank = head[1], class, tonumber(head[2])
      end
    end
  end
  return first, first_class
end

-- Start the waiting attempts that fit. False if there were too many for one script.
local function promote()
  for _ = 1, MOST_PROMOTIONS do
    local id, class = next_to_leave()
    if not id then
      return true
    elseif granted_bytes > MOST_GRANTED_BYTES then
      return false
    elseif not limit_of(class) then
      end_unstarted(id, 'waiting', class, 'failed_to_start', 'unknown_class')
    elseif is_being_killed(id) then
      end_unstarted(id, 'waiting', class, 'killed', 'requested')
    else
      leave_queue(key, id, class)
      grant(id, class)
    end
  end
  return false
end

-- The manager decodes an entry of the outbox whole, so the turn's events go out in entries of a bounded size.
local function publish_events()
  local entry, bytes = {}, 0
  for _, json in ipairs(events) do
    if bytes + #json > MOST_ENTRY_BYTES then
      publish(key.outbox, entry)
      entry, bytes = {}, 0
    end
    entry[#entry + 1], bytes = json, bytes + #json
  end
  publish(key.outbox, entry)
end

local function end_turn(finished)
  publish_events()
  return {'ok', finished and 0 or 1, granted, refused}
end
