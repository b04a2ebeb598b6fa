#!lua
-- Writes one node's copy of an id filter. It is a single hash, so that eviction takes all of it or none:
-- `build` and `run`, the chunks of the loaded bits (`b<build>:<n>`), and the hashes of the ids added since, in
-- chunks `a<n>` from `first` to `last`, each behind the time of its latest id, in milliseconds.
local filter = KEYS[1]
local operation = ARGV[1]

local chunk_size = 4096

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function number(field)
  return tonumber(redis.call('HGET', filter, field)) or 0
end

-- A snapshot brings a filter back without its latest ids, so one of another run is started afresh.
local run = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
if redis.pcall('HGET', filter, 'run') ~= run then
  redis.call('UNLINK', filter)
  redis.call('HSET', filter, 'run', run, 'epoch', table.concat(time), 'first', 1)
end

local operations = {}

-- A ticket for `commit`.
function operations.open()
  return string.format('%s %.0f', redis.call('HGET', filter, 'epoch'), now)
end

function operations.add(ids)
  local last = number('last')
  local chunk = redis.call('HGET', filter, 'a' .. last)
  if not chunk or #chunk >= chunk_size then
    last, chunk = last + 1, ''
  end
  redis.call('HSET', filter, 'a' .. last, struct.pack('<I8', now) .. string.sub(chunk, 9) .. ids, 'last', last)
  return 1
end

function operations.put(build, index, bits)
  redis.call('HSET', filter, 'b' .. build .. ':' .. index, bits)
  return 1
end

-- Bits that are damaged leave the copy as if it had never been loaded, so that it is mended.
function operations.condemn(build)
  if redis.call('HGET', filter, 'build') == build then
    redis.call('HDEL', filter, 'build')
  end
  return 1
end

-- An id that was added lately may be newer than the list that the bits were made from, so it stays.
function operations.commit(ticket, build, chunks, keep)
  local epoch, opened = string.match(ticket, '(%d+) (%d+)')
  if redis.call('HGET', filter, 'epoch') ~= epoch then
    return 0
  end
  if tonumber(build) > number('build') then
    redis.call('HSET', filter, 'build', build, 'chunks', chunks)
  end
  for _, field in ipairs(redis.call('HKEYS', filter)) do
    if (tonumber(string.match(field, '^b(%d+):')) or math.huge) < number('build') then
      redis.call('HDEL', filter, field)
    end
  end
  local first, last = number('first'), number('last')
  while first <= last and struct.unpack('<I8', redis.call('HGET', filter, 'a' .. first)) < opened - keep do
    redis.call('HDEL', filter, 'a' .. first)
    first = first + 1
  end
  redis.call('HSET', filter, 'first', first)
  return 1
end

return operations[operation](unpack(ARGV, 2))
