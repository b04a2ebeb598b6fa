-- Asks for PREFIX0, PREFIX1 and so on, and exits after COUNT answers: wrk itself stops only by the clock.
local prefix, left
local asked = 0

function init(args)
    prefix, left = args[1], tonumber(args[2])
end

function request()
    asked = asked + 1
    return wrk.format("GET", prefix .. (asked - 1))
end

function response(status)
    left = left - 1
    if status ~= 200 or left == 0 then
        print(status == 200 and "filled" or "got " .. status)
        os.exit(0)
    end
end
