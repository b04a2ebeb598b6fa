-- Replays the files `templates` and `numbers`: each request is the next template, with the next number in
-- place of its {}. It ends with one line of JSON.
local ffi = require("ffi")

local heads, tails = {}, {}
local numbers, count
local asked = -1 -- wrk takes one request to look at, and does not send it.

local function read(name)
    return assert(io.open(name, "rb")):read("*a")
end

-- wrk itself stops only by the clock.
local function stop_after_one_pass()
    local allowed, answered = 0, 0
    function delay()
        allowed = allowed + 1
        return allowed <= count and 0 or 3600000
    end
    function response(status)
        answered = answered + 1
        if status ~= 200 or answered == count then
            print(string.format('{"requests": %d, "errors": %d}', answered, status == 200 and 0 or 1))
            os.exit(0)
        end
    end
end

function init(args)
    for head, tail in read("templates"):gmatch("(%Z-){}(%Z*)%z") do
        heads[#heads + 1], tails[#tails + 1] = head, tail
    end
    packed = read("numbers") -- A global, so that it is not collected under the pointer.
    numbers, count = ffi.cast("const uint32_t*", packed), #packed / 4
    if args[1] == "once" then
        stop_after_one_pass()
    end
end

function request()
    local template, number = asked % #heads + 1, numbers[asked % count]
    asked = asked + 1
    return heads[template] .. number .. tails[template]
end

function done(summary)
    local errors = 0
    for _, each in pairs(summary.errors) do
        errors = errors + each
    end
    print(string.format('{"requests": %d, "bytes": %d, "errors": %d}', summary.requests, summary.bytes, errors))
end
