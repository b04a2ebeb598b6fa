#!lua flags=allow-oom
-- Deletes a key's variants and leases, and for a moment refuses the fills and copies that are under way.
local entries, leases, tombstone = KEYS[1], KEYS[2], KEYS[3]
local now, refuse_ms = ARGV[1], ARGV[2]

local existed = redis.call('UNLINK', entries)
redis.call('SET', tombstone, now, 'PX', refuse_ms)
for _, field in ipairs(redis.call('HKEYS', leases)) do
  -- Those who wait stay listed, to hear from the next holder or the last.
  if string.sub(field, 1, 1) ~= 'w' then
    redis.call('HDEL', leases, field)
  end
end
return existed
