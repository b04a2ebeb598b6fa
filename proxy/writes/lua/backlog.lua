#!lua flags=allow-oom
-- What a write node has yet to deliver, and its dead letters.
local counters, queues, dead = KEYS[1], KEYS[2], KEYS[3]
local operation = ARGV[1]

local now = tonumber(redis.call('TIME')[1])

local function age_of(entry_id)
  return now - math.floor(string.match(entry_id, '^%d+') / 1000)
end

local function named(fields)
  local letter = {}
  for at = 1, #fields, 2 do
    letter[fields[at]] = fields[at + 1]
  end
  return letter
end

local operations = {}

-- Of each: its name, where it goes, its entries, their bytes, the age of the oldest, and the origin that it was for.
function operations.survey()
  local found = {{}, {}, redis.call('XLEN', dead)}
  for counter, since in pairs(named(redis.call('HGETALL', counters))) do
    local keys = redis.call('HLEN', counters .. ':pending:' .. counter) + redis.call('HLEN', counters .. ':frozen:' .. counter)
    local origin = redis.call('HGET', counters .. ':origins', counter)
    table.insert(found[1], {counter, counter, keys, 0, now - since, origin})
  end
  for queue, destination in pairs(named(redis.call('HGETALL', queues))) do
    local stream = queues .. ':stream:' .. queue
    local oldest = redis.call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
    local bytes, origin = unpack(redis.call('HMGET', queues .. ':state:' .. queue, 'bytes', 'origin'))
    local age = oldest and age_of(oldest[1]) or 0
    table.insert(found[2], {queue, destination, redis.call('XLEN', stream), bytes, age, origin})
  end
  return found
end

-- Without headers and bodies, which may hold credentials.
function operations.list(count)
  local letters = {}
  for _, entry in ipairs(redis.call('XRANGE', dead, '-', '+', 'COUNT', count)) do
    local letter = named(entry[2])
    local what = letter.head and string.match(letter.head, '^%S+ [^%s?]+') or letter.key
    letters[#letters + 1] = {entry[1], letter.kind, letter.name, letter.why, what, letter.delta or 1, age_of(entry[1])}
  end
  return letters
end

-- Retries or drops some of the letters in that range of ids, and returns how many.
function operations.settle(verb, first, last)
  local entries = redis.call('XRANGE', dead, first, last, 'COUNT', 100)
  for _, entry in ipairs(entries) do
    local letter = named(entry[2])
    if letter.kind == 'queue' and verb == 'retry' then
      redis.call('XADD', queues .. ':stream:' .. letter.name, '*', 'id', letter.id, 'head', letter.head, 'body', letter.body)
    elseif letter.kind == 'queue' then
      redis.call('HINCRBY', queues .. ':state:' .. letter.name, 'bytes', -(#letter.id + #letter.head + #letter.body))
    elseif verb == 'retry' then
      redis.call('HINCRBY', counters .. ':pending:' .. letter.name, letter.key, letter.delta)
      redis.call('HSETNX', counters, letter.name, now)
      redis.call('HSETNX', counters .. ':origins', letter.name, letter.origin or '')
    end
    redis.call('XDEL', dead, entry[1])
  end
  return #entries
end

return operations[operation](unpack(ARGV, 2))
