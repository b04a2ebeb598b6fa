#!lua
-- Adds one writer's batch of increments, once however often it is sent. Returns the positions of those that
-- were refused because their counter has too many keys. A full node refuses the script as a whole.
local writer, counters, dead = KEYS[1], KEYS[2], KEYS[3]
local sequence = tonumber(ARGV[1])

local last, refused_then = unpack(redis.call('HMGET', writer, 'sequence', 'refused'))
if last and tonumber(last) >= sequence then
  return cmsgpack.unpack(refused_then)
end

local now = redis.call('TIME')[1]
local refused, noted = {}, {}
for at = 2, #ARGV, 5 do
  local counter, origin, max_keys, key, delta = unpack(ARGV, at, at + 4)
  local pending = counters .. ':pending:' .. counter
  if redis.call('HEXISTS', pending, key) == 0
    and math.max(redis.call('HLEN', pending), redis.call('XLEN', dead)) >= tonumber(max_keys) then
    refused[#refused + 1] = (at - 2) / 5
  else
    redis.call('HINCRBY', pending, key, delta)
    -- The registry names every counter that has anything to flush, and since when.
    if not noted[counter] then
      noted[counter] = true
      redis.call('HSETNX', counters, counter, now)
      redis.call('HSET', counters .. ':origins', counter, origin)
    end
  end
end
redis.call('HSET', writer, 'sequence', sequence, 'refused', cmsgpack.pack(refused))
redis.call('EXPIRE', writer, 3600)
return refused
