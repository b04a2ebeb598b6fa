#!lua flags=allow-oom
-- Flushes and reads one counter's shard. Increments are `pending` until they are frozen into a batch, which
-- keeps its id and contents until the origin has answered; `frozen` sums the batches for readers.
local counters, dead = KEYS[1], KEYS[2]
local operation, counter = ARGV[1], ARGV[2]

local function key_of(part)
  return counters .. ':' .. part .. ':' .. counter
end
local pending, frozen, batches, turn = key_of('pending'), key_of('frozen'), key_of('batches'), key_of('turn')
local origins = counters .. ':origins'

local batch_size = 500

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Totals are kept in one hash for each period, so that they expire, and their number has a limit.
local function totals(keep_ms, periods_ago)
  return key_of(string.format('totals%d', math.floor(now / keep_ms) - periods_ago))
end

local function head()
  local packed = redis.call('LINDEX', batches, 0)
  return packed and cmsgpack.unpack(packed)
end

-- Takes the batch off the list, unless another flusher has done so.
local function pop(id)
  local batch = head()
  if batch and batch.id == id then
    redis.call('LPOP', batches)
    return batch
  end
end

local function thaw(batch)
  for at = 1, #batch.counts, 2 do
    if redis.call('HINCRBY', frozen, batch.counts[at], string.format('%d', 0 - batch.counts[at + 1])) == 0 then
      redis.call('HDEL', frozen, batch.counts[at])
    end
  end
end

local function strike_off()
  redis.call('HDEL', counters, counter)
  redis.call('HDEL', origins, counter)
end

local function rest(pause_ms)
  if redis.call('EXISTS', pending, batches) == 0 then
    strike_off()
  end
  if tonumber(pause_ms) > 0 then
    redis.call('SET', turn, '', 'PX', pause_ms)
  else
    redis.call('DEL', turn)
  end
end

local operations = {}

-- Gives one flusher at a time the oldest batch: its id, how often it has been taken, and its counts.
function operations.take(new_id, hold_ms)
  if redis.call('EXISTS', turn) == 1 then
    return false
  end
  local batch = head()
  if not batch then
    local counts = redis.call('HRANDFIELD', pending, batch_size, 'WITHVALUES')
    if #counts == 0 then
      strike_off()
      return false
    end
    for at = 1, #counts, 2 do
      redis.call('HDEL', pending, counts[at])
      redis.call('HINCRBY', frozen, counts[at], counts[at + 1])
    end
    batch = {id = new_id, counts = counts, taken = 0, since = time[1], cut_short = #counts == 2 * batch_size}
    redis.call('RPUSH', batches, '')
  end
  batch.taken = batch.taken + 1
  redis.call('LSET', batches, 0, cmsgpack.pack(batch))
  redis.call('SET', turn, '', 'PX', hold_ms)
  return {batch.id, batch.taken, batch.counts}
end

function operations.retry(pause_ms)
  rest(pause_ms)
end

-- The rest of the arguments are keys and their totals, each behind the time at which it was asked for.
function operations.remember(keep_ms, max_keys, ...)
  local given, current = {...}, totals(keep_ms, 0)
  for at = 1, #given, 2 do
    local known = redis.call('HGET', current, given[at])
    if known and known <= given[at + 1] or not known and redis.call('HLEN', current) < tonumber(max_keys) then
      redis.call('HSET', current, given[at], given[at + 1])
    end
  end
  redis.call('PEXPIRE', current, 2 * keep_ms)
end

-- A delta of 0 follows, since the totals may not be the latest: a reader or another shard may have overtaken
-- this flush, and a repeated one may get its first answer again.
function operations.commit(id, pause_ms, ...)
  local batch = pop(id)
  if not batch then
    return
  end
  thaw(batch)
  for at = 1, #batch.counts, 2 do
    if batch.counts[at + 1] ~= '0' then
      redis.call('HINCRBY', pending, batch.counts[at], 0)
    end
  end
  operations.remember(...)
  if not batch.cut_short then
    redis.call('HSET', counters, counter, batch.since)
  end
  rest((batch.cut_short or redis.call('EXISTS', batches) == 1) and 0 or pause_ms)
end

-- The origin has applied none of it, so the halves may go under new ids.
function operations.split(id, first_id, second_id, why)
  local batch = pop(id)
  if not batch then
    return
  end
  local counts = batch.counts
  if #counts > 2 then
    local middle = 2 * math.floor(#counts / 4)
    for _, half in ipairs({{second_id, middle + 1, #counts}, {first_id, 1, middle}}) do
      local part = {unpack(counts, half[2], half[3])}
      redis.call('LPUSH', batches, cmsgpack.pack({id = half[1], counts = part, taken = 0, since = batch.since}))
    end
  else
    thaw(batch)
    if counts[2] ~= '0' then
      redis.call('XADD', dead, '*', 'kind', 'counter', 'name', counter, 'why', why, 'key', counts[1], 'delta', counts[2],
        'origin', redis.call('HGET', origins, counter) or '')
    end
  end
  rest(0)
end

function operations.read(key, keep_ms)
  local unflushed = (redis.call('HGET', pending, key) or 0) + (redis.call('HGET', frozen, key) or 0)
  return {unflushed, redis.call('HGET', totals(keep_ms, 0), key) or redis.call('HGET', totals(keep_ms, 1), key)}
end

return operations[operation](unpack(ARGV, 3))
