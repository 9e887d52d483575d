-- begin_session: store a browser's session. It works in a full broker, as the page is where people make room.
-- Uses:    basics
-- ARGV:    the session's key; the Session; its life in milliseconds; the list of its name's sessions; the most that
--          a name may have.
local key, session, life, own, most = unpack(ARGV)
go_on_when_full(own)
redis.call('SET', key, session, 'PX', life)
if redis.call('LPUSH', own, key) > tonumber(most) then
  redis.call('DEL', redis.call('RPOP', own))
end
redis.call('PEXPIRE', own, life)
