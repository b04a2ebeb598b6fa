#!lua flags=allow-oom
-- Ends a lease, and tells the proxies that wait for it how the fetch went.
local leases = KEYS[1]
local variant, holder, news = ARGV[1], ARGV[2], ARGV[3]

local current, waiting = unpack(redis.call('HMGET', leases, 'h' .. variant, 'w' .. variant))
if current and current ~= holder then
  return
end
redis.call('HDEL', leases, 'h' .. variant, 'u' .. variant, 'w' .. variant)
for channel, ticket in string.gmatch(waiting or '', '([^\n]+) (%d+)\n') do
  redis.call('PUBLISH', channel, ticket .. ' ' .. news)
end
