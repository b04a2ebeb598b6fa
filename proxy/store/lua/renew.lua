#!lua flags=allow-oom
-- Extends a lease, for its holder only.
local leases = KEYS[1]
local variant, holder, lease_ms = ARGV[1], ARGV[2], ARGV[3]

if redis.call('HGET', leases, 'h' .. variant) == holder then
  local time = redis.call('TIME')
  local clock = time[1] * 1000 + math.floor(time[2] / 1000)
  redis.call('HSET', leases, 'u' .. variant, string.format('%d', clock + lease_ms))
  redis.call('PEXPIRE', leases, lease_ms)
end
