#!lua
-- One node's copy of an id filter. It is a single hash, so that eviction takes all of it or none:
-- `build` and `run`, the chunks of the loaded bits (`b<build>:<n>`), and the hashes of the ids added since, in
-- chunks `a<n>` from `first` to `last`, each behind the time of its latest id. `s<n>` is such a chunk's checksum,
-- and `seal` that of the other fields. `roster` says when each proxy lapses. Times are in milliseconds.
local filter = KEYS[1]
local operation = ARGV[1]

local chunk_size = 4096

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local run = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')

local function get(field)
  return redis.call('HGET', filter, field)
end

local function number(field)
  return tonumber(get(field)) or 0
end

local function reset()
  redis.call('UNLINK', filter)
  redis.call('HSET', filter, 'run', run, 'epoch', table.concat(time), 'first', 1)
end

-- An earlier release stored no checksums.
local function matches(field, checksum)
  return (get(field) or checksum) == checksum
end

local function seal()
  return redis.sha1hex(cmsgpack.pack(redis.call('HMGET', filter, 'epoch', 'chunks', 'first', 'last', 'roster')))
end

-- A snapshot brings a filter back without its latest ids, so one of another run is started afresh.
if redis.pcall('HGET', filter, 'run') ~= run or not matches('seal', seal()) then
  reset()
end

-- Damage would refuse ids that exist, so it costs the whole copy, which is then mended.
local function read_added(index)
  local chunk = get('a' .. index)
  if chunk and #chunk >= 8 and matches('s' .. index, redis.sha1hex(chunk)) then
    return chunk
  end
  reset()
end

local function roster_in(packed)
  return packed and packed ~= '' and cmsgpack.unpack(packed) or {}
end

local function change_roster(change)
  local roster = roster_in(get('roster'))
  change(roster)
  redis.call('HSET', filter, 'roster', cmsgpack.pack(roster))
  return roster
end

local operations = {}

function operations.state()
  return redis.call('HMGET', filter, 'epoch', 'build', 'chunks', 'first', 'last', 'roster')
end

function operations.added(epoch, index)
  return get('epoch') == epoch and tonumber(index) >= number('first') and read_added(index)
end

-- A ticket for `commit`.
function operations.open()
  return string.format('%s %.0f', get('epoch'), now)
end

function operations.add(ids)
  local chunk = number('last') >= number('first') and read_added(number('last'))
  local last = number('last')
  if not chunk or #chunk >= chunk_size then
    last, chunk = last + 1, ''
  end
  chunk = struct.pack('<I8', now) .. string.sub(chunk, 9) .. ids
  redis.call('HSET', filter, 'a' .. last, chunk, 's' .. last, redis.sha1hex(chunk), 'last', last)
  return 1
end

function operations.put(build, index, bits)
  redis.call('HSET', filter, 'b' .. build .. ':' .. index, bits)
  return 1
end

-- Bits that are damaged leave the copy as if it had never been loaded, so that it is mended.
function operations.condemn(build)
  if get('build') == build then
    redis.call('HDEL', filter, 'build')
  end
  return 1
end

-- An id that was added lately may be newer than the list that the bits were made from, so it stays. So does a
-- proxy that lapsed lately, for the ids that it may know.
function operations.commit(ticket, build, chunks, keep)
  local epoch, opened = string.match(ticket, '(%d+) (%d+)')
  if get('epoch') ~= epoch then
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
  for index = number('first'), number('last') do
    local chunk = read_added(index)
    if not chunk then
      return 0
    elseif struct.unpack('<I8', chunk) >= opened - keep then
      break
    end
    redis.call('HDEL', filter, 'a' .. index, 's' .. index)
    redis.call('HSET', filter, 'first', index + 1)
  end
  change_roster(function(roster)
    for name, lapses in pairs(roster) do
      roster[name] = lapses >= opened - keep and lapses or nil
    end
  end)
  return 1
end

-- Returns the copy's build, and the time left until the first proxy lapses.
function operations.attend(name, touch)
  local first = math.huge
  for _, lapses in pairs(change_roster(function(roster) roster[name] = now + touch end)) do
    first = math.min(first, lapses)
  end
  return {number('build'), first - now}
end

function operations.leave(name)
  change_roster(function(roster) roster[name] = nil end)
  return 1
end

function operations.enrol(others)
  change_roster(function(roster)
    for name, lapses in pairs(roster_in(others)) do
      roster[name] = math.max(roster[name] or 0, lapses)
    end
  end)
  return 1
end

local answer = operations[operation](unpack(ARGV, 2))
if get('seal') ~= seal() then
  redis.call('HSET', filter, 'seal', seal())
end
return answer
