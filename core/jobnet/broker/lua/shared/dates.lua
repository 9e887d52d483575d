-- The record of dates. A `record` is a DateRecord under its stored names: r, the newest run; s, its state; w, how many
-- ended well; t, the tick; k, skipped. While that run is pending `overlap` may yet skip it, so b has the id and state
-- of the run that would then be the newest.
local ENDED_WELL = {succeeded = 1, warning = 1, bypassed = 1}

local function month_key(name, date)
  return NAME_KEY.dates .. name .. ':' .. string.sub(date, 1, 7)
end

-- A commit reads a tick's date three times. Each read gives the same table, so whoever changes it must write it.
local dates_read = {}
local function read_date(name, date)
  local day = date .. name
  if not dates_read[day] then
    local json = redis.call('HGET', month_key(name, date), string.sub(date, 9))
    dates_read[day] = json and cjson.decode(json) or {}
  end
  return dates_read[day]
end

-- The key is remembered from now on the stopwatch. Once in a script is enough, however many runs it stores.
local remembered, stopwatch_reading = {}, nil
local function remember(key)
  if not remembered[key] then
    remembered[key], stopwatch_reading = true, stopwatch_reading or redis.call('HGET', KEY.stopwatch, 'reading') or 0
    redis.call('ZADD', KEY.dates_expiring, stopwatch_reading, key)
  end
end

local function write_date(name, date, record)
  local key = month_key(name, date)
  redis.call('HSET', key, string.sub(date, 9), cjson.encode(record))
  remember(key)
end

-- The JSON of the Orders that wait for the date's run, or false.
local function orders_ahead(name, date)
  return redis.call('HGET', NAME_KEY.orders_ahead .. name, date)
end

-- Whether the date's tick and the ids of its orders are still those on which a caller has decided.
local function date_is_as_read(name, date, tick, order_ids)
  local ids, orders = {}, orders_ahead(name, date)
  for i, order in ipairs(orders and cjson.decode(orders) or {}) do
    ids[i] = order.id
  end
  return (read_date(name, date).t or '') == tick and table.concat(ids, ' ') == order_ids
end

-- Whether the date's newest run, and whether it is skipped, are still those on which a wait has ended.
local function newest_is_as_read(name, date, run, skipped)
  local record = read_date(name, date)
  return (record.r or '') == run and (record.k and '1' or '0') == skipped
end

local function set_skipped(record, is_skipped)
  if is_skipped and not record.k then
    redis.call('INCR', KEY.dates_skipped)
  end
  record.k = is_skipped or nil
end

-- The run's time and sequence of submission. One that has expired is older than any that is kept.
local function age_of(id)
  local json = id and (redis.call('HGET', KEY.runs, id) or redis.call('HGET', KEY.runs_purged, id)) or ''
  return tonumber(string.match(json, '"submitted_at":(%d+)') or -1), tonumber(string.match(json, '"sequence":(%d+)') or 0)
end

local function is_newer(id, other)
  local at, sequence = age_of(id)
  local other_at, other_sequence = age_of(other)
  return at > other_at or (at == other_at and sequence > other_sequence)
end

local function make_newest(record, id, state)
  if record.r and (record.s ~= 'pending' or not record.b) then
    record.b = {record.r, record.s}
  end
  record.r, record.s, record.k = id, state, nil
  record.t = record.t and 'used' -- A run for a date that was missed makes up for its tick.
end

-- A run that `overlap` skipped does not count. If it was the date's only one, the tick that it took is missed.
local function leave_aside(record, id)
  if record.r == id then
    record.r, record.s = unpack(record.b or {})
    record.b = nil
    record.t = record.t and (record.r and 'used' or 'overlap')
  elseif record.b and record.b[1] == id then
    record.b = nil
  end
end

local function note_state(record, id, old_state, state)
  local ended_well = (record.w or 0) + (ENDED_WELL[state] or 0) - (ENDED_WELL[old_state] or 0)
  record.w = ended_well > 0 and ended_well or nil
  if state == 'skipped' then
    leave_aside(record, id)
  elseif record.r == id then
    record.s = state
  elseif is_newer(id, record.r) then
    make_newest(record, id, state)
  elseif record.s == 'pending' and not (record.b and is_newer(record.b[1], id)) then
    record.b = {id, state}
  end
  if record.s ~= 'pending' then
    record.b = nil
  end
end
