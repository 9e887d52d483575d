-- submit: store a run and hand it to the manager.
-- Uses:    basics audit dates runs
-- ARGV:    the run's id; its `--key` or ''; its RunRecord, less `submitted_at`; its RunSubmitted;
--          its plan's key, the number of chunks, and the last chunk. The others are uploaded already;
--          its `Claim` on its date; its Entry for the audit trail.
-- Replies: the run's id, or that of the earlier run with this key; '' if the uploaded chunks have expired;
--          false if the claim is refused.
-- Repeat:  gives the same id, and writes nothing.
local id, key, record, request = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local plan, chunks, claim = ARGV[5], tonumber(ARGV[6]), ARGV[8]
if redis.call('HEXISTS', KEY.runs, id) == 1 or redis.call('HEXISTS', KEY.runs_purged, id) == 1 then
  return id
end
local earlier = key ~= '' and redis.call('HGET', KEY.runs_by_key, key)
if earlier then
  redis.call('UNLINK', plan)
  return earlier
end
if claim == 'date' then
  local run = cjson.decode(record)
  local date = read_date(run.name, run.date)
  if date.r or date.t == 'used' then
    redis.call('UNLINK', plan)
    return false
  end
end
if redis.call('HLEN', plan) ~= chunks - 1 then
  return ''
end

redis.call('HSET', plan, chunks - 1, ARGV[7])
redis.call('PERSIST', plan)
redis.call('SETNX', KEY.format, FORMAT_VERSION)
store_run(id, record, digits(clock()), claim ~= 'nothing')
if key ~= '' then
  redis.call('HSET', KEY.runs_by_key, key, id)
end
add_entry(KEY.audit_starts, ARGV[9])
redis.call('XADD', KEY.requests, '*', 'request', request)
return id
