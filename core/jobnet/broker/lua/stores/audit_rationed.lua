-- audit_rationed: add an entry to the audit trail or, if its caller has had too many, only count it.
-- Uses:    basics audit
-- ARGV:    the stream, and the length at which it takes no more; the Entry and its `by`;
--          the key that counts that caller's entries in this hour, and how many it may have.
-- Repeat:  harmless, as readers take one entry for each id.
local stream, longest, entry, by, counter, ration = unpack(ARGV)
go_on_when_full(stream)
local count = redis.call('INCR', counter)
if count == 1 then
  redis.call('EXPIRE', counter, 3600)
end
if count <= tonumber(ration) and redis.call('XLEN', stream) < tonumber(longest) then
  add_entry(stream, entry)
else
  redis.call('HINCRBY', KEY.audit_left_out, by, 1)
end
