-- POSTs to PATH for SECONDS, and ends with one line of JSON. wrk drops the answers that are due when it stops,
-- so it must run for longer, and asks only for the proxy's health in that time.
local ffi = require("ffi")
ffi.cdef("int clock_gettime(int clock, long *time);")

local time, monotonic = ffi.new("long[2]"), 1
local like, health, started, seconds, only_thread
accepted, refused, took = 0, 0, 0

local function now()
    ffi.C.clock_gettime(monotonic, time)
    return tonumber(time[0]) + tonumber(time[1]) / 1e9
end

function setup(thread)
    only_thread = thread
end

function init(args)
    like, health = wrk.format("POST", args[1], nil, ""), wrk.format("GET", "/.levee/health")
    started, seconds = now(), tonumber(args[2])
end

function request()
    return now() < started + seconds and like or health
end

function response(status)
    if status == 202 then
        accepted, took = accepted + 1, now() - started
    elseif status ~= 200 then
        refused = refused + 1
    end
end

function done()
    print(string.format('{"accepted": %d, "refused": %d, "seconds": %f}',
        only_thread:get("accepted"), only_thread:get("refused"), only_thread:get("took")))
end
