#!lua
-- Writes one node's copy of an id filter. It is a single hash, so that eviction takes all of it or none:
-- `build` and `run`, the chunks of the loaded bits (`b<build>:<n>`), and the hashes of the ids added since, in
-- chunks `a<n>` from `first` to `last`, each behind the time at which it was begun.
local filter = KEYS[1]
local operation = ARGV[1]

local chunk_size = 4096
local chunk_seconds = 10

local now = tonumber(redis.call('TIME')[1])

local function number(field)
  return tonumber(redis.call('HGET', filter, field)) or 0
end

-- A snapshot brings a filter back without its latest ids, so one of another run is started afresh.
local run = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
if redis.pcall('HGET', filter, 'run') ~= run then
  redis.call('UNLINK', filter)
  redis.call('HSET', filter, 'run', run, 'epoch', table.concat(redis.call('TIME')), 'first', 1)
end

local operations = {}

function operations.open()
  return redis.call('HGET', filter, 'epoch')
end

function operations.add(ids)
  local last = number('last')
  local chunk = redis.call('HGET', filter, 'a' .. last)
  if not chunk or #chunk >= chunk_size or now - struct.unpack('<I8', chunk) >= chunk_seconds then
    last = last + 1
    chunk = struct.pack('<I8', now)
  end
  redis.call('HSET', filter, 'a' .. last, chunk .. ids, 'last', last)
  return 1
end

function operations.put(build, index, bits)
  redis.call('HSET', filter, 'b' .. build .. ':' .. index, bits)
  return 1
end

-- An id that was added lately may be newer than the list that the bits were made from, so it stays.
function operations.commit(epoch, build, chunks, keep_seconds)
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
  local begun_by = tonumber(keep_seconds) > 0 and now - keep_seconds - chunk_seconds or now
  while first <= last and struct.unpack('<I8', redis.call('HGET', filter, 'a' .. first)) <= begun_by do
    redis.call('HDEL', filter, 'a' .. first)
    first = first + 1
  end
  redis.call('HSET', filter, 'first', first)
  return 1
end

return operations[operation](unpack(ARGV, 2))
