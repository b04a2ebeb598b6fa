#!lua flags=allow-oom
-- Deletes a variant, unless another fill has replaced it since its label was read.
local entries = KEYS[1]
local variant, label = ARGV[1], ARGV[2]

if redis.call('HGET', entries, 't' .. variant) == label then
  redis.call('HDEL', entries, 't' .. variant, 'v' .. variant)
  if redis.call('HLEN', entries) <= 1 then
    redis.call('UNLINK', entries)
  end
end
