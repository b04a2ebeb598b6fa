#!lua flags=allow-oom
-- Hands out and settles one queue's entries. One that has been out for `hold_ms` belongs to whoever asks next,
-- so a dead proxy's entries move on, and a retry is an entry that is made to look nearly that idle.
-- A batch is a consumer of the stream's group, so that it goes again as it was. Other entries are `unbatched`.
local queues, dead = KEYS[1], KEYS[2]
local operation, queue, hold_ms = ARGV[1], ARGV[2], tonumber(ARGV[3])
local stream, state = queues .. ':stream:' .. queue, queues .. ':state:' .. queue

local unbatched = 'levee'
local most_out = 10000
local most_bytes = 4 * 1024 * 1024
local burst_ms = 200

local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000

local function size_of(fields)
  return #fields[2] + #fields[4] + #fields[6]
end

local function batch_of(entry_id)
  local pending = redis.call('XPENDING', stream, 'levee', entry_id, entry_id, 1)[1]
  return pending and pending[2] or unbatched
end

local function end_if_empty(batch)
  if batch ~= unbatched and #redis.call('XPENDING', stream, 'levee', '-', '+', 1, batch) == 0 then
    redis.call('XGROUP', 'DELCONSUMER', stream, 'levee', batch)
  end
end

local function move(entry_id, batch)
  redis.call('XCLAIM', stream, 'levee', batch, 0, entry_id, 'JUSTID')
end

local function remove(entry_id)
  local entry, batch = redis.call('XRANGE', stream, entry_id, entry_id)[1], batch_of(entry_id)
  redis.call('XACK', stream, 'levee', entry_id)
  redis.call('XDEL', stream, entry_id)
  end_if_empty(batch)
  return entry and entry[2]
end

local operations = {}

-- Each request to the origin takes `interval_ms` and carries up to `batch` entries. Each entry comes with how
-- often it has failed, counting this time. `new_batch` is empty if they go one by one.
function operations.take(interval_ms, requests, batch, new_batch)
  local next_at = math.max(tonumber(redis.call('HGET', state, 'next_at')) or 0, now - burst_ms)
  if next_at > now or redis.call('XLEN', stream) == 0 then
    return {}
  end
  local wanted = batch * math.min(tonumber(requests), math.floor((now - next_at) / interval_ms) + 1)
  local taken, bytes = {}, 0
  local function hand_out(entry, attempts)
    taken[#taken + 1] = {entry[1], attempts, entry[2][2], entry[2][4], entry[2][6]}
    bytes = bytes + size_of(entry[2])
  end
  local overdue = redis.call('XPENDING', stream, 'levee', 'IDLE', hold_ms, '-', '+', wanted)
  local old_batch = new_batch ~= '' and overdue[1] and overdue[1][2] ~= unbatched and overdue[1][2]
  for _, due in ipairs(old_batch and redis.call('XPENDING', stream, 'levee', '-', '+', most_out, old_batch) or overdue) do
    local fits = old_batch or bytes < most_bytes and (new_batch == '' or due[2] == unbatched)
    local entry = fits and redis.call('XCLAIM', stream, 'levee', due[2], 0, due[1])[1]
    if entry then
      hand_out(entry, due[4] + 1)
    end
  end
  local room = old_batch and 0 or most_out - redis.call('XPENDING', stream, 'levee')[1]
  while #taken < wanted and bytes < most_bytes and room > 0 do
    local count = math.min(wanted - #taken, 8)
    local read = redis.call('XREADGROUP', 'GROUP', 'levee', unbatched, 'COUNT', count, 'STREAMS', stream, '>')
    for _, entry in ipairs(read and read[1][2] or {}) do
      hand_out(entry, 1)
    end
    room = read and room - count or 0
  end
  for _, entry in ipairs(new_batch ~= '' and not old_batch and taken or {}) do
    move(entry[1], new_batch)
  end
  if #taken > 0 then
    redis.call('HSET', state, 'next_at', string.format('%.3f', next_at + (new_batch == '' and #taken or 1) * interval_ms))
  end
  return taken
end

function operations.delivered(entry_ids)
  for entry_id in string.gmatch(entry_ids, '%S+') do
    local fields = remove(entry_id)
    if fields then
      redis.call('HINCRBY', state, 'bytes', -size_of(fields))
    end
  end
end

function operations.split(entry_ids, new_batch)
  for entry_id in string.gmatch(entry_ids, '%S+') do
    local batch = batch_of(entry_id)
    move(entry_id, new_batch)
    end_if_empty(batch)
  end
  end_if_empty(new_batch)
end

-- A dead letter still counts in the backlog.
function operations.bury(entry_id, why)
  local fields = remove(entry_id)
  if fields then
    redis.call('XADD', dead, '*', 'kind', 'queue', 'name', queue, 'why', why, unpack(fields))
  end
end

function operations.retry(entry_id, attempts, delay_ms, pause_ms)
  local idle = string.format('%d', math.max(hold_ms - delay_ms, 0))
  redis.call('XCLAIM', stream, 'levee', batch_of(entry_id), 0, entry_id, 'IDLE', idle, 'RETRYCOUNT', attempts, 'JUSTID')
  if tonumber(pause_ms) > 0 and now + pause_ms > (tonumber(redis.call('HGET', state, 'next_at')) or 0) then
    redis.call('HSET', state, 'next_at', string.format('%.3f', now + pause_ms))
  end
end

return operations[operation](unpack(ARGV, 4))
