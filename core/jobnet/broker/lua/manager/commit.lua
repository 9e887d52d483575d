-- commit: the manager's writes, all or none: records, jobs for hosts, and the removal of what it has read.
-- Uses:    basics phases dates runs
-- ARGV:    the leader's token; the id of its last commit and of this one; "1" to go on when the broker is full;
--          then commands, each after its length. A command is Redis's own, or one of the steps below.
--          Any `expect_date NAME DATE TICK ORDER_IDS` and `expect_newest NAME DATE RUN SKIPPED` come first.
-- Replies: "ok" | "stale" | "overtaken", with nothing written, if a date is not as expected.
-- Repeat:  a repeat, a deposed leader and a broker restored from an older copy get "stale", with nothing written.
local steps = {}

-- new_run ID RECORD TIME
function steps.new_run(first)
  store_run(ARGV[first], ARGV[first + 1], ARGV[first + 2], true)
end

-- recover_run ID RECORD TIME USES_TICK
function steps.recover_run(first)
  store_run(ARGV[first], ARGV[first + 1], ARGV[first + 2], ARGV[first + 3] == '1', true)
end

-- change_run ID RECORD STATE
function steps.change_run(first)
  change_run(ARGV[first], ARGV[first + 1], ARGV[first + 2])
end

-- release_plan PACKED_KEY PLAN_FIELD
function steps.release_plan(first)
  local digest = call('HGET', ARGV[first], ARGV[first + 1])
  if digest then
    redis.call('HDEL', ARGV[first], ARGV[first + 1])
    if redis.call('HINCRBY', KEY.plan_users, digest, -1) <= 0 then
      redis.call('HDEL', KEY.plan_users, digest)
      redis.call('HDEL', KEY.plans, digest)
    end
  end
end

-- miss_date NAME DATE REASON SKIPPED
function steps.miss_date(first)
  local record = read_date(ARGV[first], ARGV[first + 1])
  record.t = ARGV[first + 2]
  set_skipped(record, ARGV[first + 3] == '1' and not record.r)
  write_date(ARGV[first], ARGV[first + 1], record)
end

-- forget_eras KEY TIME
function steps.forget_eras(first)
  local eras = redis.call('LRANGE', ARGV[first], 0, -1)
  for _, era in ipairs(eras) do
    if cjson.decode(era)[1] <= tonumber(ARGV[first + 1]) then
      redis.call('LREM', ARGV[first], 1, era)
    end
  end
end

-- forget_dates STOPWATCH
-- Orders for a date that never had a run go with its month.
function steps.forget_dates(first)
  for _, key in ipairs(redis.call('ZRANGEBYSCORE', KEY.dates_expiring, '-inf', ARGV[first], 'LIMIT', 0, 100)) do
    local name, month = string.match(key, '^' .. NAME_KEY.dates .. '(.*):(.*)$')
    for _, day in ipairs(name and redis.call('HKEYS', key) or {}) do
      redis.call('HDEL', NAME_KEY.orders_ahead .. name, month .. '-' .. day)
    end
    redis.call('UNLINK', key)
    redis.call('ZREM', KEY.dates_expiring, key)
  end
end

local function follow_pause(key)
  if string.find(redis.call('GET', KEY.pauses) or '', '^{"since"') then
    call('HSET', key.agent, 'paused', 1)
  end
end

-- wake_host PREFIX
function steps.wake_host(first)
  wake_agent(host_keys(ARGV[first]))
end

-- end_doubts PREFIX TOKEN
-- An agent that has attached again since then sends its claims again, and its doubts stand until those are read.
function steps.end_doubts(first)
  local key = host_keys(ARGV[first])
  follow_pause(key)
  if call('HGET', key.agent, 'token') == ARGV[first + 1] then
    call('HDEL', key.agent, 'doubts')
    wake_agent(key)
  end
end

-- add_host PREFIX NAME
-- A pause that came just before this commit could not flag a host that was not yet known.
function steps.add_host(first)
  if redis.call('SADD', KEY.hosts, ARGV[first + 1]) == 1 then
    follow_pause(host_keys(ARGV[first]))
  end
end

-- forget_host PREFIX NAME LAST_HEARD
-- A host that has been heard since stays, and is no longer being retired.
function steps.forget_host(first)
  local key = host_keys(ARGV[first])
  local is_retired = redis.call('HDEL', KEY.hosts_retiring, ARGV[first + 1]) == 1
  if (call('HGET', key.agent, 'heard') or '') ~= ARGV[first + 2] then
    return
  end
  for _, phase in ipairs(call('HVALS', key.phases)) do
    local class = string.match(phase, ' (.*)$') or ''
    redis.call('UNLINK', key.running .. ':' .. class, key.waiting .. ':' .. class)
  end
  for _, name in pairs(key) do
    redis.call('UNLINK', name)
  end
  redis.call('SREM', KEY.hosts, ARGV[first + 1])
  redis.call('SREM', KEY.offline_hosts, ARGV[first + 1])
  if is_retired then
    redis.call('HSET', KEY.hosts_heard, ARGV[first + 1], '9007199254740992') -- RETIRED, in model/breaks.py.
  elseif redis.call('HGET', KEY.hosts_heard, ARGV[first + 1]) == '0' then
    redis.call('HDEL', KEY.hosts_heard, ARGV[first + 1])
  end
end

-- send PREFIX (ID CLASS_AND_TERMS ATTEMPT)...
-- After a restore the attempt may already hold a slot, which it keeps.
function steps.send(first, last)
  local key, ids = host_keys(ARGV[first]), {}
  for i = first + 1, last, 3 do
    call('HSETNX', key.phases, ARGV[i], 'offered ' .. ARGV[i + 1])
    call('HSET', key.jobs, ARGV[i], ARGV[i + 2])
    ids[#ids + 1] = ARGV[i]
  end
  call('XADD', key.inbox, '*', 'attempts', table.concat(ids, '\n'))
end

-- reorder PREFIX (ID PRIORITY)...
-- A waiting attempt keeps its number of arrival. One that gave its slot back has none, and stays ahead of all.
function steps.reorder(first, last)
  local key = host_keys(ARGV[first])
  for i = first + 1, last, 2 do
    local id, priority = ARGV[i], ARGV[i + 1]
    local phase, class, terms = phase_of(key, id)
    if phase == 'sent' and terms ~= 'now' then
      call('HSET', key.phases, id, 'offered ' .. class .. ' ' .. priority)
    elseif phase == 'waiting' then
      local queue = key.waiting .. ':' .. class
      local arrival = (tonumber(call('ZSCORE', queue, id)) or -1) % PRIORITY_STEP
      if arrival < PRIORITY_STEP / 2 then
        call('ZADD', queue, digits(arrival - priority * PRIORITY_STEP), id)
      end
    end
  end
end

-- Delete the oldest entries while none of their attempts is live. An absent agent would let them pile up.
local function sweep_inbox(key)
  local looks = 5000 -- A host can write its own inbox, and must not make a commit slow.
  while looks > 0 do
    local oldest = call('XRANGE', key.inbox, '-', '+', 'COUNT', 1)[1]
    if not oldest then
      return
    end
    for id in string.gmatch(oldest[2][2], '[^\n]+') do
      looks = looks - 1
      if looks < 0 or phase_of(key, id) then
        return
      end
    end
    looks = looks - 1
    call('XDEL', key.inbox, oldest[1])
  end
end

-- End attempts that have not started, and tell the agent of those that hold a slot.
-- This races admission atomically. Queued in the inbox, it would arrive after the job that it should stop.
local function stop_attempts(key, first, last, lost, drained, may_have_run)
  local events, stops, withdrawn = {}, {}, {}
  for i = first, last, 2 do
    local id, end_if_unstarted = ARGV[i], ARGV[i + 1]
    local phase, class = phase_of(key, id)
    if phase == 'running' then
      stops[#stops + 1] = end_if_unstarted
      events[#events + 1] = lost and event('ended', id, lost) or nil
    elseif not phase then
      -- Its result is usually ahead of this in the outbox, and then this changes nothing.
      local unknown = ',"state":"lost","reason":"host_unreachable","detail":"has no record of it"'
      events[#events + 1] = event('ended', id, lost or unknown)
    elseif may_have_run and not drained then
      -- If it has not started it never will, and its agent says which it was.
      remove_attempt(key, id, phase, class)
      events[#events + 1] = event('ended', id, lost)
      stops[#stops + 1] = end_if_unstarted
    elseif not drained then
      remove_attempt(key, id, phase, class)
      events[#events + 1] = end_if_unstarted
      withdrawn[#withdrawn + 1] = end_if_unstarted
    end
  end
  publish(key.outbox, events)
  publish(key.stops, stops)
  publish(key.withdrawn, withdrawn)
  sweep_inbox(key)
end

-- stop PREFIX (ID ENDED_IF_UNSTARTED)...
function steps.stop(first, last)
  stop_attempts(host_keys(ARGV[first]), first + 1, last)
end

-- give_up PREFIX NAME LAST_HEARD DETAIL (ID ENDED_IF_UNSTARTED)...
-- Does nothing if the host has been heard since. A lost job keeps its slot until its agent reports.
-- A drained host keeps its unstarted jobs, unless it is being retired.
function steps.give_up(first, last, may_have_run)
  local key = host_keys(ARGV[first])
  local agent = call('HMGET', key.agent, 'heard', 'drained')
  if (agent[1] or '') == ARGV[first + 2] then
    local is_retired = redis.call('HGET', KEY.hosts_retiring, ARGV[first + 1]) == ARGV[first + 2]
    local lost = ',"state":"lost","reason":"host_unreachable","detail":' .. cjson.encode(ARGV[first + 3])
    stop_attempts(key, first + 4, last, lost, agent[2] == '1' and not is_retired, may_have_run)
  end
end

-- The same, for attempts that may have run though the host's keys have them as unstarted. All are lost.
function steps.give_up_in_doubt(first, last)
  steps.give_up(first, last, true)
end

local leader = redis.call('HMGET', KEY.leader, 'token', 'commit')
if leader[1] ~= ARGV[1] or leader[2] ~= ARGV[2] then
  return 'stale'
end
local at = 5
local expectations = {expect_date = date_is_as_read, expect_newest = newest_is_as_read}
while expectations[ARGV[at + 1]] do
  if not expectations[ARGV[at + 1]](unpack(ARGV, at + 2, at + 5)) then
    return 'overtaken'
  end
  at = at + 6
end
if ARGV[4] == '1' then
  go_on_when_full(KEY.leader)
end
redis.call('HSET', KEY.leader, 'commit', ARGV[3])
redis.call('HINCRBY', KEY.leader, 'commits', 1)

while at <= #ARGV do
  local first, last = at + 1, at + tonumber(ARGV[at])
  if steps[ARGV[first]] then
    steps[ARGV[first]](first + 1, last)
  else
    call(unpack(ARGV, first, last))
  end
  at = last + 1
end
return 'ok'
