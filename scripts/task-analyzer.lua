local perf = require "perf"
local sched = require "perf.sched"

local options = perf.script {
  summary = "How long and how often each task runs",
  description = "A run lasts from a switch in to the next switch out. Out-in, in-in, out-out and in-out are "
    .. "the times from an edge of a task's previous run to an edge of this one.",
  options = {
    { "--runs", help = "list every run as well" },
    { "--extended-times", help = "add the in-in, out-out and in-out times" },
    { "--limit-to-tasks", argument = "LIST", help = "only these pids, tids and names, separated by commas" },
    { "--filter-tasks", argument = "LIST", help = "all but these" },
    { "--rename-comms-by-tids", argument = "TID:NAME,...", help = "give threads other names" },
  },
  record = { switch_events = true, optional_events = { "sched:sched_switch" } },
  applies = sched.present,
}

local function words(list)
  local found = {}
  for word in (list or ""):gmatch "[^,]+" do found[#found + 1] = word end
  return found
end

local is_included = sched.matcher(words(options.limit_to_tasks))
local is_excluded = sched.matcher(words(options.filter_tasks))

local names = {}
for _, word in ipairs(words(options.rename_comms_by_tids)) do
  local tid, name = word:match "^(%d+):(.+)$"
  if not tid then perf.fail(("--rename-comms-by-tids takes TID:NAME, not '%s'"):format(word)) end
  names[tonumber(tid)] = name
end

local GAPS = options.extended_times and { "out_in", "in_in", "out_out", "in_out" } or { "out_in" }
local runs = {}
local model ---@type perf.sched.Model

local function is_shown(thread)
  return model:selects(thread) and is_included(thread) and not (options.filter_tasks and is_excluded(thread))
end

local function on_run(thread, start, stop, next)
  if not next and not thread.exit_time then return end -- the recording ended first
  local run = { switched_in_s = start / 1e9, switched_out_s = stop / 1e9, run_us = (stop - start) / 1e3 }
  if thread.last_in and not model.hides_cpus then
    run.out_in_us, run.in_in_us = (start - thread.last_out) / 1e3, (start - thread.last_in) / 1e3
    run.out_out_us, run.in_out_us = (stop - thread.last_out) / 1e3, (stop - thread.last_in) / 1e3
    thread.in_in = math.max(thread.in_in or 0, run.in_in_us)
    thread.out_out = math.max(thread.out_out or 0, run.out_out_us)
    thread.in_out = math.max(thread.in_out or 0, run.in_out_us)
  end
  thread.last_in, thread.last_out = start, stop
  if not (options.runs and is_shown(thread)) then return end
  run.cpu, run.pid, run.tid, run.comm = thread.cpu, thread.pid, thread.tid, names[thread.tid] or thread.comm
  runs[#runs + 1] = run
end

perf.on("begin", sched.require_switches)

model = sched.attach {
  lengths = { "running", "off_cpu" },
  running = (options.runs or options.extended_times) and on_run or nil,
}

local function report_runs(report)
  local columns = {
    { "switched_in_s", format = "%.9f" }, { "switched_out_s", format = "%.9f" },
    { "cpu" }, { "pid" }, { "tid" }, { "comm" }, { "run_us" },
  }
  for _, gap in ipairs(GAPS) do columns[#columns + 1] = { gap .. "_us", title = (gap:gsub("_", "-")) } end
  report:table { key = "runs", columns = columns, rows = runs, sort = "switched_out_s", ascending = true }
end

perf.on("report", function(report)
  local columns = {
    { "pid", merge = "key" }, { "tid", merge = "key" }, { "comm", merge = "key" },
    { "runs", merge = "sum" }, { "total_us", merge = "sum" }, { "lengths", merge = "histogram" },
    { "mean_us", merge = { mean = "lengths", scale = 1e-3 } },
    { "median_us", merge = { percentile = 50, of = "lengths", scale = 1e-3 } },
    { "min_us", merge = "min" }, { "max_us", merge = "max" }, { "max_at_s", format = "%.6f" },
  }
  for _, gap in ipairs(GAPS) do
    columns[#columns + 1] = { "max_" .. gap .. "_us", title = "max " .. gap:gsub("_", "-"), merge = "max" }
  end
  local rows = {}
  for _, thread in ipairs(model:selected(is_shown)) do
    local lengths, off_cpu = thread.lengths.running, not model.hides_cpus and thread.lengths.off_cpu or nil
    rows[#rows + 1] = lengths and {
      pid = thread.pid, tid = thread.tid, comm = names[thread.tid] or thread.comm, lengths = lengths,
      runs = lengths:count(), total_us = lengths:sum() / 1e3, min_us = lengths:min() / 1e3,
      max_us = lengths:max() / 1e3, max_at_s = thread.longest_at.running / 1e9,
      max_out_in_us = off_cpu and off_cpu:max() / 1e3,
      max_in_in_us = thread.in_in, max_out_out_us = thread.out_out, max_in_out_us = thread.in_out,
    }
  end
  if options.runs then report_runs(report) end
  report:table { key = "tasks", columns = columns, rows = rows, sort = "total_us", limit = 40 }
  report:headline { table = "tasks", column = "runs", title = "Runs" }
  report:headline { table = "tasks", column = "total_us", title = "Running", better = "lower" }
end)
