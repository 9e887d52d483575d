-- report: publish what happened on the host, free the slots of what ended, and start what now fits.
-- Uses:    basics phases limits turn
-- ARGV:    prefix, token and number (see shared/turn.lua); the last entries of `stops` and of `withdrawn` that are in the journal, or '';
--          then for each event, its JSON and the attempt that it ends, or ''.
-- Replies: as a turn. A report with no events is the agent's heartbeat.
if not begin_turn() then
  return {'stale'}
end
for i, stream in ipairs({key.stops, key.withdrawn}) do
  if ARGV[3 + i] ~= '' then
    call('XTRIM', stream, 'MINID', ARGV[3 + i])
    call('XDEL', stream, ARGV[3 + i])
  end
end
for i = 6, #ARGV, 2 do
  events[#events + 1] = ARGV[i]
  local phase, class = phase_of(key, ARGV[i + 1])
  if phase then
    remove_attempt(key, ARGV[i + 1], phase, class)
  end
end
return end_turn(promote())
