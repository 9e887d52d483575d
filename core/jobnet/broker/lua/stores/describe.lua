-- describe: a host's agent, limits and counts at one instant.
-- Uses:    basics phases limits
-- ARGV:    the host's prefix; then the fields of its `agent` hash to read.
-- Replies: {the time, those fields' values, {class, its Load, ...},
--          the overridden fields}; or nothing, until the host's first agent has stored its limits.
local key = host_keys(ARGV[1])
local agent = call('HMGET', key.agent, unpack(ARGV, 2))
if call('HGET', key.agent, 'joining') and call('EXISTS', key.configured) == 0 then
  return false
end
local loads = {}
for class, limit in pairs(limits_of(key)) do
  loads[#loads + 1] = class
  loads[#loads + 1] = load_of(key, class, limit)
end
return {digits(clock()), agent, loads, call('HKEYS', key.overrides)}
