#!lua flags=allow-oom
-- Lists a key's variants with the times of their fetches, and keeps the key for a while yet.
local entries = KEYS[1]
local keep_ms = ARGV[1]

local found = {}
for _, field in ipairs(redis.call('HKEYS', entries)) do
  if string.sub(field, 1, 1) == 't' then
    found[#found + 1] = {string.sub(field, 2), string.match(redis.call('HGET', entries, field), '^%d*')}
  end
end
redis.call('PEXPIRE', entries, keep_ms, 'GT')
return found
