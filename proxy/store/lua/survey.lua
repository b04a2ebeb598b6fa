#!lua flags=allow-oom
-- Lists a key's remaining life and its variants with their labels, and keeps the key for at least a while yet.
local entries = KEYS[1]
local keep_ms = ARGV[1]

local found = {redis.call('PTTL', entries)}
for _, field in ipairs(redis.call('HKEYS', entries)) do
  if string.sub(field, 1, 1) == 't' then
    found[#found + 1] = {string.sub(field, 2), redis.call('HGET', entries, field)}
  end
end
if keep_ms ~= '0' then
  redis.call('PEXPIRE', entries, keep_ms, 'GT')
end
return found
