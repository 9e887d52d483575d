-- change_ahead: replace the orders that wait for a date's run.
-- Uses:    basics dates
-- ARGV:    the name and date; its tick and the ids of its orders, as they were read; the new Orders, or '';
--          "1" if the date counts as skipped; its newest run as it was read, or ''.
-- Replies: 1, or 0 with nothing written if the date has changed since it was read.
-- Repeat:  replies 1, unless a run has taken the orders.
local name, date, orders, is_skipped = ARGV[1], ARGV[2], ARGV[5], ARGV[6] == '1'
local record = read_date(name, date)
if (record.r or '') ~= ARGV[7] then
  return 0
elseif not date_is_as_read(name, date, ARGV[3], ARGV[4]) then
  return (orders_ahead(name, date) or '') == orders and 1 or 0
end

go_on_when_full(KEY.runs)
if orders == '' then
  redis.call('HDEL', NAME_KEY.orders_ahead .. name, date)
else
  redis.call('HSET', NAME_KEY.orders_ahead .. name, date, orders)
end
set_skipped(record, is_skipped)
write_date(name, date, record)
return 1
