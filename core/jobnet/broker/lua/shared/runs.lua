-- Storing runs, each together with what it means for the record of its date. It needs `dates`.

local function note_earliest(name, date)
  local key = NAME_KEY.earliest_date .. name
  if date < (redis.call('GET', key) or 'none') then
    redis.call('SET', key, date)
  end
  remember(key)
end

-- The runs that this script has stored, decoded. A tick's run is changed in the commit that stores it.
local new_runs = {}

-- Store a new run whose plan is in place. Both `submit` and the commit of a schedule's tick come here.
-- `json` is its RunRecord, less `submitted_at` and the orders that wait for it, which it takes here.
-- One that `comes_back` after a restore has its old time, so its date may have a newer run.
local function store_run(id, json, now, uses_tick, comes_back)
  local run = cjson.decode(json)
  new_runs[id] = run
  local record, orders = read_date(run.name, run.date), orders_ahead(run.name, run.date)
  local added = '{"submitted_at":' .. now .. ',' .. (orders and '"orders_ahead":' .. orders .. ',' or '')
  redis.call('HSET', KEY.runs, id, added .. string.sub(json, 2))
  redis.call('ZADD', KEY.runs_by_age, now, id)
  redis.call('ZADD', NAME_KEY.runs .. run.name, now, id)
  redis.call('SADD', KEY.runs_open, id)
  -- A run beside the date's tick obeys the orders, and leaves them for the run that they were meant for.
  local tick_may_follow = not (uses_tick or record.t or record.k)
  if orders and not (tick_may_follow and (redis.call('HGET', NAME_KEY.schedule .. run.name, 'rule') or 'null') ~= 'null') then
    redis.call('HDEL', NAME_KEY.orders_ahead .. run.name, run.date)
  end
  if not comes_back or is_newer(id, record.r) then
    make_newest(record, id, 'pending')
  end
  record.t = uses_tick and 'used' or record.t
  write_date(run.name, run.date, record)
  note_earliest(run.name, run.date)
  if run.project and not comes_back then
    redis.call('SET', NAME_KEY.project .. run.name, run.project)
    remember(NAME_KEY.project .. run.name)
  end
end

-- Replace a run's record. The stored one may be damaged, so its state is looked for, not decoded.
local function change_run(id, json, state)
  local old = redis.call('HGET', KEY.runs, id) or ''
  redis.call('HSET', KEY.runs, id, json)
  local old_state = string.match(old, '"state":"([%l_]+)"') or 'pending'
  if state == old_state then
    return
  end
  local run = new_runs[id] or cjson.decode(json)
  local record = read_date(run.name, run.date)
  note_state(record, id, old_state, state)
  write_date(run.name, run.date, record)
  -- A client of format 1 that was still connected has left it out of the index.
  if old_state == 'pending' and not new_runs[id] then
    redis.call('ZADD', NAME_KEY.runs .. run.name, 'NX', digits(run.submitted_at or 0), id)
  end
  if not record.r then -- `overlap` skipped the date's only run, so the orders that it took wait for the next.
    local is_read, before = pcall(cjson.decode, old)
    if is_read and before.orders_ahead then
      redis.call('HSETNX', NAME_KEY.orders_ahead .. run.name, run.date, cjson.encode(before.orders_ahead))
    end
  end
end
