-- Where each live attempt stands on a host. `key` is the table of that host's keys.
-- Counts are the sizes of the sets here, so they cannot drift from their holders.

-- A waiting attempt's score is its number of arrival, less this much for each step of its priority.
local PRIORITY_STEP = 2 ^ 44

-- The attempt's phase, class and terms, or nothing if it is not live. Only one that is `sent` has terms:
-- its priority, unless that is 0, or "now" if it is to be handed back rather than wait.
local function phase_of(key, id)
  local phase, class, terms = string.match(call('HGET', key.phases, id) or '', '^(%a+) (%S*) ?(.*)$')
  return phase == 'offered' and 'sent' or phase, class, terms
end

local function leave_queue(key, id, class)
  local queue = key.waiting .. ':' .. class
  call('ZREM', queue, id)
  if call('EXISTS', queue) == 0 then
    call('SREM', key.queues, class)
  end
end

-- Remove every trace of a live attempt.
local function remove_attempt(key, id, phase, class)
  if phase == 'waiting' then
    leave_queue(key, id, class)
  elseif phase == 'running' then
    call('SREM', key.running, id)
    call('SREM', key.running .. ':' .. class, id)
    call('SREM', key.inherited, id)
  end
  call('HDEL', key.phases, id)
  call('HDEL', key.jobs, id)
end

local function event(kind, id, fields)
  return '{"is":"' .. kind .. '","attempt":' .. cjson.encode(id) .. (fields or '') .. '}'
end

local function publish(stream, events)
  if #events > 0 then
    call('XADD', stream, '*', 'events', '[' .. table.concat(events, ',') .. ']')
  end
end

local function wake_agent(key)
  if call('XLEN', key.stops) == 0 then
    call('XADD', key.stops, '*', 'events', '[]')
  end
end
