-- stage: upload some jobnets of a deploy. Nothing reads them, and they expire unless `deploy` follows.
-- ARGV:    the seconds until they expire; then for each jobnet: the keys for its schedule and its source,
--          and its rule, plan and source.
-- Repeat:  harmless. After the deploy is stored, it leaves only keys that expire.
for at = 2, #ARGV, 5 do
  redis.call('HSET', ARGV[at], 'rule', ARGV[at + 2], 'plan', ARGV[at + 3])
  redis.call('EXPIRE', ARGV[at], ARGV[1])
  redis.call('SET', ARGV[at + 1], ARGV[at + 4], 'EX', ARGV[1])
end
