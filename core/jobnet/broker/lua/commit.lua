-- commit: the manager's writes, all or none: records, jobs for hosts, and the removal of what it has read.
-- Uses:    basics places
-- ARGV:    the leader's token; the id of its last commit and of this one; "1" to go on when the broker is full;
--          then commands, each after its length. A command is Redis's own, or one of the steps below.
-- Replies: "ok" | "stale"
-- Repeat:  a repeat, a deposed leader and a broker restored from an older copy get "stale", with nothing written.
local steps = {}

-- send PREFIX (ID CLASS JOB)...
-- After a restore the attempt may already hold a slot, which it keeps.
function steps.send(first, last)
  local key, ids = host_keys(ARGV[first]), {}
  for i = first + 1, last, 3 do
    call('HSETNX', key.places, ARGV[i], 'sent ' .. ARGV[i + 1])
    call('HSET', key.jobs, ARGV[i], ARGV[i + 2])
    ids[#ids + 1] = ARGV[i]
  end
  call('XADD', key.inbox, '*', 'attempts', table.concat(ids, '\n'))
end

-- End attempts that have not started, and tell the agent of those that hold a slot.
-- This races admission atomically. Queued in the inbox, it would arrive after the job that it should stop.
local function withdraw(key, first, last, oldest_kept, lost, drained)
  local events, stops, withdrawn = {}, {}, {}
  for i = first, last, 2 do
    local id, unstarted = ARGV[i], ARGV[i + 1]
    local phase, class = place_of(key, id)
    if phase == 'running' then
      stops[#stops + 1] = unstarted
      events[#events + 1] = lost and event('ended', id, lost) or nil
    elseif not phase then
      -- Its result is usually ahead of this in the outbox, and then this changes nothing.
      local unknown = ',"state":"lost","reason":"host_unreachable","detail":"has no record of it"'
      events[#events + 1] = event('ended', id, lost or unknown)
    elseif not drained then
      drop(key, id, phase, class)
      events[#events + 1] = unstarted
      withdrawn[#withdrawn + 1] = unstarted
    end
  end
  publish(key.outbox, events)
  publish(key.stops, stops)
  if call('HEXISTS', key.agent, 'identity') == 1 then
    publish(key.withdrawn, withdrawn)
    call('XTRIM', key.withdrawn, 'MINID', oldest_kept)
  end
  if call('XLEN', key.inbox) > 0 and call('EXISTS', key.places) == 0 then
    call('XTRIM', key.inbox, 'MAXLEN', 0)
  end
end

-- kill PREFIX OLDEST_KEPT (ID ENDED_IF_UNSTARTED)...
function steps.kill(first, last)
  withdraw(host_keys(ARGV[first]), first + 2, last, ARGV[first + 1])
end

-- give_up PREFIX OLDEST_KEPT LAST_HEARD DETAIL (ID ENDED_IF_UNSTARTED)...
-- Does nothing if the host has been heard since. A lost job keeps its slot until its agent reports.
function steps.give_up(first, last)
  local key = host_keys(ARGV[first])
  local agent = call('HMGET', key.agent, 'heard', 'drained')
  if (agent[1] or '') == ARGV[first + 2] then
    local lost = ',"state":"lost","reason":"host_unreachable","detail":' .. cjson.encode(ARGV[first + 3])
    withdraw(key, first + 4, last, ARGV[first + 1], lost, agent[2] == '1')
  end
end

local leader = redis.call('HMGET', KEY.leader, 'token', 'commit')
if leader[1] ~= ARGV[1] or leader[2] ~= ARGV[2] then
  return 'stale'
end
if ARGV[4] == '1' then
  go_on_when_full(KEY.leader)
end
redis.call('HSET', KEY.leader, 'commit', ARGV[3])

local at = 5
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
