#!lua flags=allow-oom
-- Sets a few fields of a hash that is to expire, even on a node that is full.
redis.call('HSET', KEYS[1], unpack(ARGV))
return redis.call('PEXPIRE', KEYS[1], 600000)
