-- Asks for PREFIX0 to PREFIX(COUNT-1) in turn, and ends with one line of JSON.
local requests, turn = {}, 0

function init(args)
    local prefix, count = args[1], tonumber(args[2])
    for index = 1, count do
        requests[index] = wrk.format("GET", prefix .. (index - 1))
    end
end

function request()
    turn = turn % #requests + 1
    return requests[turn]
end

function done(summary)
    local errors = 0
    for _, count in pairs(summary.errors) do
        errors = errors + count
    end
    print(string.format('{"requests": %d, "bytes": %d, "errors": %d}', summary.requests, summary.bytes, errors))
end
