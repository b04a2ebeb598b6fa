#!lua flags=allow-oom
-- One node's purge log. It is a single hash, so that eviction takes all of it or none: the records by
-- number, and `state`. Stamps and times are microseconds, which a Lua number holds exactly.
local log = KEYS[1]
local operation, seen, touch = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])

local record_overhead = 80
local answer_size = 256 * 1024

local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local run = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')

local state

local function field(number)
  return string.format('%d', number)
end

-- Whatever was here is lost, and had a stamp below the time of day.
local function reset()
  redis.call('UNLINK', log)
  local since = math.max(now, seen)
  state = {run = run, epoch = now, since = since, clock = since, first = 1, last = 0, size = 0, roster = {},
    version = 0}
end

-- A snapshot brings a log back without its latest records, so a log of another run does not count.
local readable, stored = pcall(function() return cmsgpack.unpack(redis.call('HGET', log, 'state')) end)
if readable and type(stored) == 'table' and stored.run == run then
  state = stored
else
  reset()
end

state.clock = math.max(state.clock, seen)
for name, member in pairs(state.roster) do
  if member.lapses < now then
    state.roster[name] = nil
  end
end

local function read(number)
  return redis.call('HGET', log, field(number))
end

local function is_mature()
  return now - state.epoch >= touch and 1 or 0
end

local operations = {}

function operations.clock()
  return state.clock
end

function operations.read(epoch, cursor)
  cursor = tonumber(epoch) == state.epoch and tonumber(cursor) or 0
  local skipped = cursor < state.first - 1
  cursor = math.max(cursor, state.first - 1)
  local records, size = {}, 0
  while cursor < state.last and size < answer_size do
    cursor = cursor + 1
    local record = read(cursor)
    if not record then
      reset()
      return operations.read(0, 0)
    end
    records[#records + 1] = record
    size = size + #record + 4 * record_overhead
  end
  return {state.epoch, cursor, skipped and 1 or 0, cursor == state.last and 1 or 0, state.since, state.clock, records}
end

function operations.beat(epoch, cursor, name, lineage, version)
  local page = operations.read(epoch, cursor)
  -- Versions of the ring count only within one etcd. A proxy without any has lineage 0.
  version = lineage ~= '0' and tonumber(version) or 0
  if version > 0 then
    state.version = lineage == state.lineage and math.max(state.version, version) or version
    state.lineage = lineage
  end
  cursor = tonumber(epoch) == state.epoch and tonumber(cursor) or 0
  state.roster[name] = {cursor = cursor, lapses = now + touch, version = version}
  local lowest = version
  for _, member in pairs(state.roster) do
    lowest = math.min(lowest, member.version)
  end
  page[8], page[9], page[10] = state.version, lowest, is_mature()
  return page
end

-- `seen` is the record's stamp, so the clock is at least that already.
function operations.append(record, epoch, number, max_size, channel)
  number = tonumber(number)
  if tonumber(epoch) ~= state.epoch or number < state.first then
    state.last = state.last + 1
    number = state.last
    redis.call('HSET', log, field(number), record)
    state.size = state.size + #record + record_overhead
    while state.size > tonumber(max_size) and state.first < number do
      local oldest = read(state.first) or ''
      local intact, stamp = pcall(struct.unpack, '<I8', oldest, 17)
      state.since = math.max(state.since, intact and math.min(stamp, state.clock) or state.clock)
      state.size = state.size - #oldest - record_overhead
      redis.call('HDEL', log, field(state.first))
      state.first = state.first + 1
    end
    redis.call('PUBLISH', channel, '')
  end
  local roster = {}
  for name, member in pairs(state.roster) do
    roster[#roster + 1] = {name, member.cursor >= number and 1 or 0}
  end
  return {state.epoch, number, is_mature(), roster}
end

function operations.rebase(epoch, earlier_since, since)
  local unchanged = tonumber(epoch) == state.epoch and tonumber(earlier_since) == state.since
  state.since = unchanged and tonumber(since) or math.max(state.since, tonumber(since))
  return 1
end

function operations.count()
  local count = 0
  for _ in pairs(state.roster) do
    count = count + 1
  end
  return count
end

function operations.leave(name)
  state.roster[name] = nil
  return 1
end

local answer = operations[operation](unpack(ARGV, 4))
redis.call('HSET', log, 'state', cmsgpack.pack(state))
return answer
