local perf = require "perf"
local target = require "perf.models.target"

local PREFIX = "compaction:mm_compaction_"

local options = perf.script {
  summary = "How long memory compaction stalls each thread, and what it gets done",
  options = { target.option, { "--each", help = "also list every stall" } },
  events = {
    PREFIX .. "begin", PREFIX .. "end",
    PREFIX .. "migratepages", PREFIX .. "isolate_freepages", PREFIX .. "isolate_migratepages",
  },
}

local PAGES = { "moved", "failed", "free_scanned", "free_isolated", "migrate_scanned", "migrate_isolated" }

local sums = { { "stalls", "count" }, { "stall_ms", "sum" } }
for i, column in ipairs(PAGES) do table.insert(sums, { column, "sum", of = 1 + i }) end

local on = target.on(options.target)
local total = perf.aggregate { "total", columns = sums }
local threads = perf.aggregate { "threads", "pid", "tid", "comm", columns = sums, sort = "stall_ms" }
local stalls, current = {}, {} -- the latter by tid

local function count(event, columns)
  on(PREFIX .. event, function(e, f)
    local stall = current[e.tid]
    if not stall then return end
    for field, column in pairs(columns) do stall[column] = stall[column] + f[field] end
  end)
end

count("migratepages", { nr_migrated = "moved", nr_failed = "failed" })
count("isolate_freepages", { nr_scanned = "free_scanned", nr_taken = "free_isolated" })
count("isolate_migratepages", { nr_scanned = "migrate_scanned", nr_taken = "migrate_isolated" })

on(PREFIX .. "begin", function(e)
  local stall = { time_ns = e.time, tid = e.tid, comm = e.comm }
  for _, column in ipairs(PAGES) do stall[column] = 0 end
  current[e.tid] = stall
end)

on(PREFIX .. "end", function(e)
  local stall, pages = current[e.tid], {}
  if not stall then return end
  current[e.tid], stall.stall_ms = nil, (e.time - stall.time_ns) / 1e6
  for i, column in ipairs(PAGES) do pages[i] = stall[column] end
  total:add(e.time - stall.time_ns, table.unpack(pages))
  threads:add(e.pid, e.tid, e.comm, e.time - stall.time_ns, table.unpack(pages))
  if options.each then stalls[#stalls + 1] = stall end
end)

perf.on("lost", function() current = {} end)

perf.on("report", function(report)
  report:headline { table = "threads", column = "stalls", better = "lower" }
  report:headline { table = "threads", column = "stall_ms", title = "Stalled", better = "lower" }
  if not options.each then return end
  local columns = { "time_ns", "tid", "comm", "stall_ms", table.unpack(PAGES) }
  report:table { key = "stalls", rows = stalls, columns = columns }
end)
