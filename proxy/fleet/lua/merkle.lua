#!lua flags=allow-oom
-- One slice of a scan of a node's entries. `digest` adds them to their Merkle trees; `list` returns those in
-- the leaves that are wanted. There is a tree for each group of nodes that share ranges of the ring.
local work = KEYS[1]
local operation, cursor, pattern, count, run = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]

if redis.call('HEXISTS', work, 'begun') == 0 then
  return redis.error_reply('LOST the ranges were evicted')
end
redis.call('PEXPIRE', work, 600000)

-- Each leaf has a field with its shared ranges in order: the top 6 bytes of the first and last positions, and
-- the group. A position outside them has group 0.
local function group_of(position)
  local ranges = redis.call('HGET', work, 'r' .. string.sub(position, 1, 3)) or ''
  local place = tonumber(string.sub(position, 1, 6), 16) * 2 ^ 24 + tonumber(string.sub(position, 7, 12), 16)
  local low, high = 0, #ranges / 16
  while low < high do
    local middle = math.floor((low + high) / 2)
    local first, last, group = struct.unpack('<I6I6I4', ranges, middle * 16 + 1)
    if place < first then
      high = middle
    elseif place > last then
      low = middle + 1
    else
      return group
    end
  end
  return 0
end

local function digest_of(key, position)
  local sum = 0
  for _, field in ipairs(redis.pcall('HKEYS', key)) do
    if string.sub(field, 1, 1) == 't' then
      local requested, written_in = string.match(redis.call('HGET', key, field), '^(%d+) %d+ (%d+)')
      if written_in == run then
        sum = sum + tonumber(string.sub(redis.sha1hex(position .. field .. requested), 1, 8), 16)
      end
    end
  end
  return sum
end

local slice = redis.call('SCAN', cursor, 'MATCH', pattern, 'COUNT', count)
local sums, listed, shared = {}, {}, 0
for _, key in ipairs(slice[2]) do
  local position = string.match(key, '{(%x+)}$') or ''
  local group = #position == 16 and group_of(position) or 0
  if group ~= 0 then
    shared = shared + 1
    if operation == 'digest' then
      local digest = digest_of(key, position)
      for digits = 0, 3 do
        local branch = group .. ':' .. string.sub(position, 1, digits)
        sums[branch] = (sums[branch] or 0) + digest
      end
    elseif redis.call('HEXISTS', work, 'w' .. group .. ':' .. string.sub(position, 1, 3)) == 1 then
      listed[#listed + 1] = key
    end
  end
end
for branch, sum in pairs(sums) do
  redis.call('HINCRBY', work, branch, string.format('%d', sum))
end
return {slice[1], shared, listed}
