-- remark: add to a run's history, unless the run has expired.
-- Uses:    basics
-- ARGV:    the run's id; its history's key; the HistoryEntry; a stamp for the archive.
-- Repeat:  adds the entry again.
go_on_when_full(KEY.runs)
if redis.call('HEXISTS', KEY.runs, ARGV[1]) == 1 then
  redis.call('RPUSH', ARGV[2], ARGV[3])
  redis.call('HSET', KEY.runs_to_archive, ARGV[1], ARGV[4])
end
