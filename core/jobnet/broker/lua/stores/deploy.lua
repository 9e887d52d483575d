-- deploy: store the staged jobnets as new versions and remove other schedules, all or none.
--         It renames keys and copies no plan or source, so its time does not depend on their size.
-- Uses:    basics
-- ARGV:    the deploy's id; the id of the last deploy as it was checked, or '*' for any; its `asked` key;
--          the seconds for which that key lasts, and for which a removed schedule's last version does;
--          the JSON of its changes, each a `_Change` of stores/deploys.py.
-- Replies: "ok" | "stale" if another deploy came between, or the staged keys are gone. Then nothing is written.
-- Repeat:  gives "ok", and writes nothing.
local id, checked_against, asked, asked_ttl, removed_ttl = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local changes, now = cjson.decode(ARGV[6]), digits(clock())

-- Versions' numbers have no gaps, so the list's length says which sources there are.
local function drop_old_versions(change, newest, keep)
  local count = redis.call('LLEN', change.versions)
  if count > keep then
    local sources = {}
    for number = newest - count + 1, newest - keep do
      sources[#sources + 1] = change.source_prefix .. number
    end
    redis.call('UNLINK', unpack(sources))
    redis.call('LTRIM', change.versions, 0, keep - 1)
  end
end

local function store(change, new)
  local key, staged = change.schedule, new.staged_schedule
  local fields = {created_at = now}
  for _, field in ipairs(redis.call('HKEYS', key)) do
    if field ~= 'plan' then
      fields[field] = redis.call('HGET', key, field)
    end
  end
  -- A schedule whose rule stays the same must not lose the ticks that it is owed.
  if fields.rule ~= redis.call('HGET', staged, 'rule') then
    if fields.rule then -- The manager may not have seen that rule yet.
      redis.call('RPUSH', NAME_KEY.replaced_rules .. change.name, '[' .. fields.rule_since .. ',' .. fields.rule .. ']')
    end
    fields.rule_since = now
  end
  fields.rule, fields.project, fields.version, fields.added_by = nil, new.project, new.number, new.by
  local flat = {}
  for field, value in pairs(fields) do
    flat[#flat + 1] = field
    flat[#flat + 1] = value
  end
  redis.call('HSET', staged, unpack(flat))

  local source = change.source_prefix .. new.number
  redis.call('RENAME', staged, key)
  redis.call('RENAME', new.staged_source, source)
  redis.call('PERSIST', key)
  redis.call('PERSIST', source)
  redis.call('LPUSH', change.versions, '{"at":' .. now .. ',' .. string.sub(new.version, 2))
  if redis.call('PERSIST', change.versions) == 1 then -- The name had been removed.
    redis.call('PERSIST', change.source_prefix .. new.number - 1)
  end
  drop_old_versions(change, new.number, new.keep)
  redis.call('SADD', KEY.schedules, change.name)
end

-- The last version outlives the schedule, so that a mistake can be undone and its numbers are not used again.
local function remove(change)
  local newest = tonumber(redis.call('HGET', change.schedule, 'version'))
  if newest then
    drop_old_versions(change, newest, 1)
    redis.call('EXPIRE', change.versions, removed_ttl)
    redis.call('EXPIRE', change.source_prefix .. newest, removed_ttl)
  end
  redis.call('UNLINK', change.schedule, NAME_KEY.replaced_rules .. change.name)
  redis.call('SREM', KEY.schedules, change.name)
end

if redis.call('EXISTS', asked) == 1 then
  return 'ok'
end
if checked_against ~= '*' and checked_against ~= (redis.call('GET', KEY.last_deploy) or '') then
  return 'stale'
end
for _, change in ipairs(changes) do
  if change.new and redis.call('EXISTS', change.new.staged_schedule, change.new.staged_source) ~= 2 then
    return 'stale'
  end
end

go_on_when_full(KEY.schedules) -- What takes room is staged already.
redis.call('SET', asked, '', 'EX', asked_ttl)
redis.call('SET', KEY.last_deploy, id)
redis.call('SETNX', KEY.format, FORMAT_VERSION)
for _, change in ipairs(changes) do
  if change.new then
    store(change, change.new)
  else
    remove(change)
  end
  redis.call('XADD', KEY.schedules_changed, '*', 'name', change.name)
end
return 'ok'
