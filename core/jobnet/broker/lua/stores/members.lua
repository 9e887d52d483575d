-- members: the agents, limits and counts of some hosts at one instant.
-- Uses:    basics phases limits
-- ARGV:    the fields of an `agent` hash to read, space-separated; then each host's prefix.
-- Replies: {the time, {those fields' values, the JSON of its Load by class} for each host}
local fields, found = {}, {}
for field in string.gmatch(ARGV[1], '%S+') do
  fields[#fields + 1] = field
end
for i = 2, #ARGV do
  local key, loads = host_keys(ARGV[i]), {}
  for class, limit in pairs(limits_of(key)) do
    loads[#loads + 1] = cjson.encode(class) .. ':' .. load_of(key, class, limit)
  end
  found[i - 1] = {call('HMGET', key.agent, unpack(fields)), '{' .. table.concat(loads, ',') .. '}'}
end
return {digits(clock()), found}
