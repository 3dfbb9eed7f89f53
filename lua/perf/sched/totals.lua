-- The tables beneath a timechart: time by thread and state, by CPU, and in I/O.
local memo = require "perf.models.memo"
local sched = require "perf.sched"

---@class perf.sched.Totals
---@field package cpu_ns table<integer, integer>
---@field package first integer when the earliest run began
---@field package io table<perf.sched.Thread, table<string, table>> by kind of call
local Totals = {}
Totals.__index = Totals

---Adds up the runs on each CPU, before the hook for them that there may already be.
---@param hooks perf.sched.Options
function Totals:count_runs(hooks)
  local cpu_ns, next_hook = self.cpu_ns, hooks.running
  function hooks.running(thread, start, stop, next)
    local cpu = thread.cpu
    if cpu then cpu_ns[cpu] = (cpu_ns[cpu] or 0) + (stop - start) end
    if start < self.first then self.first = start end
    if next_hook then next_hook(thread, start, stop, next) end
  end
end

---Adds up each thread's I/O calls. The recording must have begun.
---@param model perf.sched.Model
function Totals:count_io(model)
  require("perf.sched.io").attach(model.session, function(e, call, start, stop, result)
    local thread = model:thread(e)
    if not thread then return end
    local total = self.io[thread][call.kind]
    total.calls, total.ns = total.calls + 1, total.ns + stop - start
    if result < 0 then total.errors = total.errors + 1 end
    if result > 0 and call.counts_bytes then total.bytes = total.bytes + result end
  end)
end

---@param report perf.Report
---@param model perf.sched.Model
function Totals:report_cpus(report, model)
  local rows, length = {}, model:now() - self.first
  for cpu, ns in pairs(self.cpu_ns) do rows[#rows + 1] = { cpu = cpu, run_ms = ns / 1e6, span_ms = length / 1e6 } end
  if #rows == 0 then return end
  report:table {
    key = "cpus", title = model:is_system_wide() and "CPUs" or "CPUs, as used by the recorded threads",
    rows = rows, sort = "cpu", ascending = true, limit = 16,
    columns = {
      { "cpu", merge = "key" }, { "run_ms", merge = "sum" }, { "span_ms", merge = "sum", hidden = true },
      { "busy_pct", merge = { ratio = { "run_ms", "span_ms" }, scale = 100 } },
    },
  }
end

local function report_states(report, model, threads)
  local rows, now = {}, model:now()
  local knows_states = true
  for i, thread in ipairs(threads) do
    local ns, is_divided = sched.totals(thread, now), model.has_switches and model:knows_runnable(thread)
    if is_divided then sched.set_doubt_apart(thread, ns) end
    local row = not model.has_switches and {} or {
      run_ms = ns.running / 1e6, unknown_ms = ns.unknown / 1e6, runs = thread.runs,
      off_cpu_ms = not model.hides_cpus and (ns.runnable + ns.sleeping + ns.blocked) / 1e6 or nil,
    }
    if is_divided then
      row.runnable_ms = ns.runnable / 1e6
      row.sleep_ms = (ns.sleeping + (model.knows_blocked and 0 or ns.blocked)) / 1e6
      row.blocked_ms = model.knows_blocked and ns.blocked / 1e6 or nil
    else
      knows_states = false
    end
    rows[i], row.pid, row.tid, row.comm = row, thread.pid, thread.tid, thread.comm
  end
  report:table {
    key = "threads", rows = rows, sort = "run_ms", limit = 20, only = not model.has_switches and { "json" } or nil,
    columns = {
      { "pid", merge = "key" }, { "tid", merge = "key" }, { "comm", merge = "key" },
      { "run_ms", merge = "sum" }, { "off_cpu_ms", title = "off CPU", merge = "sum", hidden = knows_states },
      { "runnable_ms", merge = "sum" }, { "sleep_ms", merge = "sum" },
      { "blocked_ms", merge = "sum" }, { "unknown_ms", merge = "sum" }, { "runs", merge = "sum" },
    },
  }
  if not model.has_switches then return end
  if not model.knows_blocked then report:note "Without sched:sched_switch, blocked time counts as sleep." end
  local missing = model:missing_wakeups(threads)
  if missing then report:warn(missing) end
  report:headline { table = "threads", column = "run_ms", title = "Running", better = "lower" }
  if not missing then
    report:headline { table = "threads", column = "runnable_ms", title = "Waiting for a CPU", better = "lower" }
  end
end

local function report_io(report, io, threads)
  local rows = {}
  for _, thread in ipairs(threads) do
    for kind, total in pairs(io[thread]) do
      rows[#rows + 1] = {
        pid = thread.pid, tid = thread.tid, comm = thread.comm, kind = kind,
        calls = total.calls, errors = total.errors, bytes = total.bytes, time_ms = total.ns / 1e6,
      }
    end
  end
  report:table {
    key = "io", title = "I/O", rows = rows, sort = "time_ms", limit = 20,
    columns = {
      { "pid", merge = "key" }, { "tid", merge = "key" }, { "comm", merge = "key" }, { "kind", merge = "key" },
      { "calls", merge = "sum" }, { "errors", merge = "sum" }, { "bytes", merge = "sum" }, { "time_ms", merge = "sum" },
    },
  }
  report:headline { table = "io", column = "calls", title = "I/O calls", better = "lower" }
  report:headline { table = "io", column = "time_ms", title = "Time in I/O", better = "lower" }
end

---@param report perf.Report
---@param model perf.sched.Model
---@param threads perf.sched.Thread[]
function Totals:report_threads(report, model, threads)
  report_states(report, model, threads)
  if next(self.io) then report_io(report, self.io, threads) end
end

local function new_io_total()
  return { calls = 0, errors = 0, bytes = 0, ns = 0 }
end

---@return perf.sched.Totals
return function()
  local io = memo(function() return memo(new_io_total) end)
  return setmetatable({ cpu_ns = {}, first = math.maxinteger, io = io }, Totals)
end
