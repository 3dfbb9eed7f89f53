local perf = require "perf"
local group_by = require "perf.models.group_by"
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

local SUMS = { "stalls", "stall_ms", "moved", "failed", "free_scanned", "free_isolated", "migrate_scanned",
  "migrate_isolated" }

local on = target.on(options.target)
local total, threads, stalls = group_by({}, {}, {}), group_by({ "pid", "tid", "comm" }, {}, {}), {}
local current = {} -- by tid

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
  local stall = { time_ns = e.time, pid = e.pid, tid = e.tid, comm = e.comm }
  for _, column in ipairs(SUMS) do stall[column] = 0 end
  current[e.tid] = stall
end)

on(PREFIX .. "end", function(e)
  local stall = current[e.tid]
  if not stall then return end
  current[e.tid] = nil
  stall.stalls, stall.stall_ms = 1, (e.time - stall.time_ns) / 1e6
  for _, row in ipairs { total:row(e), threads:row(e) } do
    for _, column in ipairs(SUMS) do row[column] = (row[column] or 0) + stall[column] end
  end
  if options.each then stalls[#stalls + 1] = stall end
end)

perf.on("lost", function() current = {} end)

perf.on("report", function(report)
  local sums, each = {}, { { "time_ns" }, { "tid" }, { "comm" } }
  for i, column in ipairs(SUMS) do
    sums[i] = { column, merge = "sum" }
    if column ~= "stalls" then each[#each + 1] = { column } end
  end
  report:table { key = "total", rows = total.rows, columns = sums }
  report:table { key = "threads", rows = threads.rows, columns = threads:columns(sums), sort = "stall_ms" }
  if options.each then report:table { key = "stalls", rows = stalls, columns = each } end
end)
