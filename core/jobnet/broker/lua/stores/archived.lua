-- archived: take runs out of the archive's line, except those that have changed since they were read.
-- Uses:    basics
-- ARGV:    the archive's id and its count of batches; how many streams of the audit trail it has got further in;
--          each of those, and the place of the last entry that it has; then each run's id and stamp.
-- Repeat:  harmless. Nothing is written if the line has come to be another archive's.
local id, batches = unpack(redis.call('HMGET', KEY.archive, 'id', 'batches'))
if id ~= ARGV[1] then
  return
end
go_on_when_full(KEY.archive)
redis.call('HSET', KEY.archive, 'batches', digits(math.max(tonumber(batches), tonumber(ARGV[2]))))
local first_run = 4 + 2 * ARGV[3]
for i = 4, first_run - 1, 2 do
  redis.call('HSET', KEY.archive, ARGV[i], ARGV[i + 1])
end
for i = first_run, #ARGV, 2 do
  if redis.call('HGET', KEY.runs_to_archive, ARGV[i]) == ARGV[i + 1] then
    redis.call('HDEL', KEY.runs_to_archive, ARGV[i])
  end
end
