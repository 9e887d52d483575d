-- Add an entry to a stream of the audit trail. `json` is the Entry, less `at`. It needs `basics`.
local function add_entry(stream, json)
  redis.call('XADD', stream, '*', 'entry', '{"at":' .. digits(clock()) .. ',' .. string.sub(json, 2))
end
