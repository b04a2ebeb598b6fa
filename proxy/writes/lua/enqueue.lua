#!lua
-- Adds a request to a queue, unless the backlog has no room. A full node refuses the script as a whole.
local queues = KEYS[1]
local queue, max_bytes, destination, origin, id, head, body = unpack(ARGV)
local stream, state = queues .. ':stream:' .. queue, queues .. ':state:' .. queue

local size = #id + #head + #body
if (redis.call('HGET', state, 'bytes') or 0) + size > tonumber(max_bytes) then
  return 0
end
if redis.call('HGET', queues, queue) ~= destination then
  redis.pcall('XGROUP', 'CREATE', stream, 'levee', '0', 'MKSTREAM')
  redis.call('HSET', queues, queue, destination)
end
if redis.call('HGET', state, 'origin') ~= origin then
  redis.call('HSET', state, 'origin', origin)
end
redis.call('XADD', stream, '*', 'id', id, 'head', head, 'body', body)
redis.call('HINCRBY', state, 'bytes', size)
return 1
