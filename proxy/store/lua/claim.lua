#!lua flags=allow-oom
-- Looks a variant up and, unless it is fresh, takes the lease to fetch it or queues for the holder's news.
local entries, leases = KEYS[1], KEYS[2]
local variant, vary, after, now, holder, lease_ms = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5], ARGV[6]

local stored_vary, label = unpack(redis.call('HMGET', entries, 'vary', 't' .. variant))
if stored_vary and stored_vary ~= vary then
  return {'varies', stored_vary}
end

local value = false
local requested, expires = string.match(label or '', '^(%d+) (%d+)')
if requested and tonumber(requested) > tonumber(after) then
  value = redis.call('HGET', entries, 'v' .. variant)
  if value and tonumber(expires) > tonumber(now) then
    return {'found', value, label}
  end
end

local time = redis.call('TIME')
local clock = time[1] * 1000 + math.floor(time[2] / 1000)
local lapses, waiting = unpack(redis.call('HMGET', leases, 'u' .. variant, 'w' .. variant))
local left = (tonumber(lapses) or 0) - clock
if left > 0 then
  if not string.find(waiting or '', holder .. '\n', 1, true) then
    redis.call('HSET', leases, 'w' .. variant, (waiting or '') .. holder .. '\n')
  end
  return {'held', value, label, left}
end

redis.call('HSET', leases, 'h' .. variant, holder, 'u' .. variant, string.format('%d', clock + lease_ms))
redis.call('PEXPIRE', leases, lease_ms)
return {'leased', value, label}
