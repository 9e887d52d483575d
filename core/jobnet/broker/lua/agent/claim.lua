-- claim: publish a page of the host's claims.
-- Uses:    basics phases limits turn
-- ARGV:    prefix, token and number (see shared/turn.lua); the ClaimsPage.
-- Replies: as a turn that grants nothing.
if not begin_turn() then
  return {'stale'}
end
call('XADD', key.outbox, '*', 'claims', ARGV[4])
return end_turn(true)
