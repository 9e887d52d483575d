-- The broker's clock, in milliseconds.
local function clock()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function digits(number)
  return string.format('%.0f', number)
end

-- Over maxmemory, Redis refuses a script only at its first write, and never refuses a DEL.
-- This is for the steps that keep a full broker alive or make room in it.
local function go_on_when_full(prefix)
  redis.call('DEL', prefix .. 'nothing')
end

-- redis.call for a key that a host can write. Garbage there is deleted, because an error
-- halfway through a script would leave its earlier writes standing.
local function call(command, key, ...)
  local reply = redis.pcall(command, key, ...)
  if type(reply) ~= 'table' or not reply.err then
    return reply
  end
  if string.find(reply.err, 'WRONGTYPE', 1, true) or string.find(reply.err, 'exhausted', 1, true) then
    redis.call('DEL', key)
  end
  return redis.call(command, key, ...)
end
