-- describe: some hosts' agents, limits and counts at one instant.
-- Uses:    basics phases limits
-- ARGV:    the fields of an `agent` hash to read, space-separated; then each host's prefix.
-- Replies: {the time, then for each host {those fields' values, {class, its Load, ...}, the overridden fields,
--          what the agent's file has in each of those}}.
--          A host has {} until its first agent has stored its limits.
local fields = {}
for field in string.gmatch(ARGV[1], '%S+') do
  fields[#fields + 1] = field
end

local function describe(key)
  if call('HGET', key.agent, 'joining') and call('EXISTS', key.configured) == 0 then
    return {}
  end
  local loads = {}
  for class, limit in pairs(limits_of(key)) do
    loads[#loads + 1] = class
    loads[#loads + 1] = load_of(key, class, limit)
  end
  local overridden, in_file = call('HKEYS', key.overrides), {}
  for i, field in ipairs(overridden) do
    in_file[i] = call('HGET', key.configured, field) or ''
  end
  return {call('HMGET', key.agent, unpack(fields)), loads, overridden, in_file}
end

local reply = {digits(clock())}
for i = 2, #ARGV do
  reply[i] = describe(host_keys(ARGV[i]))
end
return reply
