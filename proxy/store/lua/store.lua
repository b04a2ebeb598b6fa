#!lua
-- Stores a variant, unless something later has replaced or outdated it. Returns 0 if it was outdated.
local entries, leases, tombstone = KEYS[1], KEYS[2], KEYS[3]
local variant, vary, label, now = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local keep_ms, max_variants, holder, value = ARGV[5], ARGV[6], ARGV[7], ARGV[8]
local requested = string.match(label, '^%d+')

local function requested_of(field)
  return tonumber(string.match(redis.call('HGET', entries, field) or '', '^%d+')) or 0
end

if holder ~= '' and redis.call('HGET', leases, 'h' .. variant) ~= holder then
  return 0
end
if (tonumber(redis.pcall('GET', tombstone)) or 0) >= tonumber(requested) then
  return 0
end

-- A time that is far ahead comes from a wrong clock, and must not keep later fills out.
local stored = requested_of('t' .. variant)
if stored > tonumber(requested) and stored < now + 1e6 then
  return 1
end

local added = redis.call('HSET', entries, 'vary', vary, 't' .. variant, label, 'v' .. variant, value)
if added > 0 and redis.call('HLEN', entries) > 2 * max_variants + 1 then
  local oldest, oldest_time
  for _, field in ipairs(redis.call('HKEYS', entries)) do
    if string.sub(field, 1, 1) == 't' and field ~= 't' .. variant then
      local time = requested_of(field)
      if not oldest or time < oldest_time then
        oldest, oldest_time = string.sub(field, 2), time
      end
    end
  end
  if oldest then
    redis.call('HDEL', entries, 't' .. oldest, 'v' .. oldest)
  end
end
if redis.call('PTTL', entries) < tonumber(keep_ms) then
  redis.call('PEXPIRE', entries, keep_ms)
end
return 1
