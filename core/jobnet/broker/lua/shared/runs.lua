-- Store a new run whose plan is in place. Both `submit` and the commit of a schedule's tick come here.
-- `record` is the JSON of its RunRecord, less `submitted_at`.
local function store_run(id, record, now)
  redis.call('HSET', KEY.runs, id, '{"submitted_at":' .. now .. ',' .. string.sub(record, 2))
  redis.call('ZADD', KEY.runs_by_age, now, id)
  redis.call('SADD', KEY.runs_open, id)
end
