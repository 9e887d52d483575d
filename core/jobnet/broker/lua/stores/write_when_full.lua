-- write_when_full: a few small writes, all or none, that a full broker must not refuse.
-- Uses:    basics
-- ARGV:    commands, each after its length.
-- Repeat:  as the commands do.
go_on_when_full(KEY.notices)
local at = 1
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  redis.call(unpack(ARGV, at + 1, last))
  at = last + 1
end
