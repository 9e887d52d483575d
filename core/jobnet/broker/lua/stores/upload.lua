-- upload: store one chunk of a large plan. It expires unless `submit` follows.
-- ARGV:    the run's id; its plan's key; the chunk's number and bytes; the seconds until it expires.
-- Repeat:  harmless, even after the run is submitted.
if redis.call('HEXISTS', KEY.runs, ARGV[1]) == 0 then
  redis.call('HSET', ARGV[2], ARGV[3], ARGV[4])
  redis.call('EXPIRE', ARGV[2], ARGV[5])
end
