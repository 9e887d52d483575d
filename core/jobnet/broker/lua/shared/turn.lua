-- What the agent's scripts share. Each call that an attached agent makes is a numbered turn, which opens with
-- `begin_turn` and replies with `end_turn`. Only turns hand out slots, so none goes to an absent agent.
--
-- ARGV:    the host's prefix, the agent's token, the turn's number, then the script's own.
-- Replies: {"ok", more, the Attempts to start or watch, the Ended of those that will never start},
--          where `more` asks for another turn at once; or {"stale"}.
-- Repeat:  each turn's number must follow the last. A repeat, a replaced agent and a broker
--          restored from an older copy all get "stale" with nothing written, and must attach.
local MOST_PROMOTIONS = 1000
local key = host_keys(ARGV[1])
local events, granted, refused = {}, {}, {}
local limits, drained, markers

-- False if this is not the turn that the broker expects. Otherwise the turn counts as a heartbeat.
local function begin_turn()
  local agent = call('HMGET', key.agent, 'token', 'turn', 'drained')
  if agent[1] ~= ARGV[2] or tonumber(agent[2]) ~= ARGV[3] - 1 then
    return false
  end
  go_on_when_full(ARGV[1])
  call('HSET', key.agent, 'turn', ARGV[3], 'heard', digits(clock()))
  drained = agent[3] == '1'
  return true
end

local function limit_of(class)
  limits = limits or limits_of(key)
  return limits[class]
end

local function has_slot(class)
  return not drained and running_in(key, class) < limit_of(class).max_running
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

-- Give the attempt a slot, and have the agent start it.
local function grant(id, class)
  hold_slot(id, class)
  granted[#granted + 1] = call('HGET', key.jobs, id)
end

-- The oldest waiting attempt that can leave its queue: it fits, or its class is gone.
-- Only the head of each class's queue is looked at, however many wait.
local function next_to_leave()
  local oldest, oldest_class, oldest_rank
  local queues = call('SMEMBERS', key.queues)
  local host_has_slot = #queues > 0 and has_slot('')
  for _, class in ipairs(queues) do
    if not limit_of(class) or (host_has_slot and (class == '' or has_slot(class))) then
      local head = call('ZRANGE', key.waiting .. ':' .. class, 0, 0, 'WITHSCORES')
      if head[1] and (not oldest or tonumber(head[2]) < oldest_rank) then
        oldest, oldest_class, oldest_rank = head[1], class, tonumber(head[2])
      end
    end
  end
  return oldest, oldest_class
end

-- Start the waiting attempts that fit. False if there were too many for one script.
local function promote()
  for _ = 1, MOST_PROMOTIONS do
    local id, class = next_to_leave()
    if not id then
      return true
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

local function end_turn(finished)
  publish(key.outbox, events)
  return {'ok', finished and 0 or 1, granted, refused}
end
