-- admit: decide each arrival: run it, let it wait, refuse it, or hand it back to its host group.
-- Uses:    basics phases limits turn
-- ARGV:    prefix, token and number (see shared/turn.lua); the ids of inbox entries, space-separated; then the attempts in them, in order.
-- Replies: as a turn. With `more`, nothing was decided: waiting attempts that fit go first.

-- How many wait in each class, counted once for the whole turn. The host's total is under ''.
local waiting = {}

-- A pause keeps free slots unused, which is no reason to refuse what was sent before it.
local function can_wait(class)
  waiting[class] = waiting[class] or waiting_in(key, class)
  return agent.paused or waiting[class] < limit_of(class).max_waiting
end

-- `full` is the class whose waiting places are all taken, '' for the host's, or nil.
-- If the host starts nothing, the refusal says why, as that is what filled them.
local function refuse(id, class, reason, full)
  local load = full and ',"load":' .. load_of(key, full, limit_of(full))
  local standing = agent.drained and 'drained' or agent.trouble ~= '' and 'in trouble'
  if load and standing then
    load = load .. ',"detail":"' .. standing .. '"'
  end
  end_unstarted(id, 'sent', class, 'failed_to_start', reason, load)
end

local function queue(id, class, priority)
  enqueue(id, class, call('HINCRBY', key.agent, 'arrivals', 1) - priority * PRIORITY_STEP)
  waiting[''] = waiting[''] + 1
  if class ~= '' then
    waiting[class] = waiting[class] + 1
  end
end

local function decide(id, class, terms)
  if is_being_killed(id) then
    end_unstarted(id, 'sent', class, 'killed', 'requested')
  elseif class == FILE_WAIT then
    call('HSET', key.phases, id, 'watching ')
    events[#events + 1] = event('running', id)
    hand_over(id)
  elseif limit_of(class) and has_slot('') and (class == '' or has_slot(class)) then
    grant(id, class)
  elseif terms == 'now' then
    refuse(id, class, 'handed_back')
  elseif not limit_of(class) then
    refuse(id, class, 'unknown_class')
  elseif class ~= '' and not can_wait(class) then
    refuse(id, class, 'class_waiting_full', class)
  elseif not can_wait('') then
    refuse(id, class, 'host_waiting_full', '')
  else
    queue(id, class, tonumber(terms) or 0)
  end
end

if not begin_turn() then
  return {'stale'}
end
if not promote() then
  return end_turn(false)
end
for i = 5, #ARGV do
  local phase, class, terms = phase_of(key, ARGV[i])
  if phase == 'sent' then
    decide(ARGV[i], class, terms)
  end
end
for entry in string.gmatch(ARGV[4], '%S+') do
  call('XDEL', key.inbox, entry)
end
return end_turn(true)
