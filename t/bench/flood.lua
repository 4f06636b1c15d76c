-- wrk's script for a flood. Its argument is a raw request, in which each one sent gets a number of
-- its own in place of @@@@@@@@@@. It counts the answers by status.
local template, threads = nil, {}
local turn = os.time() % 10000 * 1000000
statuses = {}

function setup(thread)
    table.insert(threads, thread)
end

function init(args)
    template = args[1]
end

function request()
    turn = turn + 1
    return (template:gsub(("@"):rep(10), string.format("%010.0f", turn % 1e10)))
end

function response(status)
    statuses[status] = (statuses[status] or 0) + 1
end

function done()
    for status, count in pairs(threads[1]:get("statuses")) do
        io.write(string.format("status %d: %d\n", status, count))
    end
end
