-- describe: a host's agent, limits and counts at one instant.
-- Uses:    basics phases limits
-- ARGV:    the host's prefix.
-- Replies: {the time, {holder, heard, left, drained}, {class, its Load, ...}, the overridden fields}
local key = host_keys(ARGV[1])
local loads = {}
for class, limit in pairs(limits_of(key)) do
  loads[#loads + 1] = class
  loads[#loads + 1] = load_of(key, class, limit)
end
local agent = call('HMGET', key.agent, 'holder', 'heard', 'left', 'drained')
return {digits(clock()), agent, loads, call('HKEYS', key.overrides)}
