-- Reading a host's limits, and how much of them is in use. `key` is the table of that host's keys.

-- The limits in force on a host, by class, with the host's own under ''.
-- An operator's override beats the agent's file, and what neither sets takes its default.
local function limits_of(key)
  local limits = {}
  for _, source in ipairs({key.configured, key.overrides}) do
    local flat = call('HGETALL', source)
    for i = 1, #flat, 2 do
      local kind, class = string.match(flat[i], '^(max_%a+) (.*)$')
      if kind and (source == key.configured or limits[class]) then
        limits[class] = limits[class] or {}
        limits[class][kind] = tonumber(flat[i + 1])
      end
    end
  end
  local host, room = limits[''] or {}, SPARE_RUNNING
  limits[''] = nil
  for _, own in pairs(limits) do
    room = room + (own.max_running or 0)
  end
  host.max_running = host.max_running or math.min(room, MAX_LIMIT)
  host.max_waiting = host.max_waiting or DEFAULT_MAX_WAITING
  for _, own in pairs(limits) do
    own.max_running = own.max_running or host.max_running
    own.max_waiting = own.max_waiting or host.max_waiting
  end
  limits[''] = host
  return limits
end

local function running_in(key, class)
  return call('SCARD', class == '' and key.running or key.running .. ':' .. class)
end

local function waiting_in(key, class)
  if class ~= '' then
    return call('ZCARD', key.waiting .. ':' .. class)
  end
  local total = 0
  for _, queue in ipairs(call('SMEMBERS', key.queues)) do
    total = total + call('ZCARD', key.waiting .. ':' .. queue)
  end
  return total
end

-- The JSON of a `Load`.
local function load_of(key, class, limit)
  return '{"max_running":' .. digits(limit.max_running) .. ',"max_waiting":' .. digits(limit.max_waiting) ..
    ',"running":' .. digits(running_in(key, class)) .. ',"waiting":' .. digits(waiting_in(key, class)) .. '}'
end
