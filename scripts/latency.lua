local perf = require "perf"

local options = perf.script {
  summary = "How long the calls of a function take, and the slowest with their stacks",
  description = "For example: perfscript record -s latency --function ./app:parse -- ./app",
  options = {
    { "--function", argument = "BINARY:NAME", many = true, help = "the function to time; its name may be a glob" },
    { "--top", argument = "N", type = "integer", minimum = 1, default = 10, help = "show this many slow calls" },
  },
  events = function(given)
    local events = {}
    for _, name in ipairs(given["function"]) do
      table.insert(events, "uprobe:" .. name:gsub("/nothrow/$", "") .. "/call-graph=unwind/")
      table.insert(events, "uretprobe:" .. name)
    end
    return events[1] and events or { "uprobe:*:*" }
  end,
  applies = function(session) return session:find "uprobe:*:*" and session:find "uretprobe:*:*" end,
}

local durations = perf.stats { "latency", "function", title = "Latency", unit = "ns" }
local slowest = require "perf.models.slowest"(options.top)
local unreturned = 0

local function add_call(entry, _, ns)
  unreturned = unreturned - 1
  local name = entry.name:match "^uprobe:[^:]*:(.*)"
  durations:add(name, ns)
  local row = slowest:offer(ns)
  if row then
    row.duration_us, row["function"], row.stack = ns / 1e3, name, entry.callpath:folded()
    row.time_s, row.comm, row.tid = entry.time / 1e9, entry.comm, entry.tid
  end
end

-- With no --function, it times whatever functions the recording has.
for _, name in ipairs(options["function"][1] and options["function"] or { "*:*" }) do
  perf.on("uprobe:" .. name:gsub("/nothrow/$", ""), function() unreturned = unreturned + 1 end)
  perf.on_call("uprobe:" .. name, add_call)
end

perf.on("report", function(report)
  report:headline { table = "latency", column = "count", title = "Calls" }
  report:headline { table = "latency", column = "mean", key = "mean_ns", title = "Mean", better = "lower" }
  report:headline { table = "latency", column = "p99", key = "p99_ns", title = "99th percentile", better = "lower" }
  if unreturned > 0 then
    report:note(("Left out: %d of the calls, which threw, never returned or were still running."):format(unreturned))
  end
  report:table {
    key = "slowest", title = "Slowest calls", rows = slowest.rows, sort = "duration_us", keep = options.top,
    columns = { { "duration_us" }, { "function" }, { "time_s" }, { "comm" }, { "tid" }, { "stack" } },
  }
end)
