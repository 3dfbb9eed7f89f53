local perf = require "perf"
local sched = require "perf.sched"

local options = perf.script {
  summary = "How long each task waited for a CPU",
  description = "A delay runs from a wake-up or a preemption until the task is on a CPU, as in `perf sched latency`.",
  options = {
    { "--woken", help = "count only the delays that follow a wake-up" },
    { "--by-name", help = "add up the threads that have the same name" },
  },
  events = { "sched:sched_switch" },
  record = { switch_events = true, wakeups = true },
  applies = sched.present,
}

perf.on("begin", sched.require_switches)

local kind = options.woken and "woken" or "runnable"
local model = sched.attach { lengths = { kind } }

local function task_rows()
  local rows, row_of, now = {}, {}, model:now()
  for _, thread in ipairs(model:selected()) do
    local key = options.by_name and thread.comm or thread
    local row = row_of[key]
    if not row then
      row = { pid = thread.pid, tid = thread.tid, comm = thread.comm, threads = 0, run_ms = 0 }
      row.delay = perf.histogram()
      row_of[key], rows[#rows + 1] = row, row
    end
    row.threads, row.run_ms = row.threads + 1, row.run_ms + sched.totals(thread, now).running / 1e6
    local delays = thread.lengths[kind]
    if delays then
      if delays:max() > (row.delay:max() or -1) then
        row.max_delay_ms, row.max_delay_at_s = delays:max() / 1e6, thread.longest_at[kind] / 1e9
      end
      row.delay:merge(delays)
    end
    row.delays, row.total_delay_ms = row.delay:count(), row.delay:sum() / 1e6
    row.is_unknown = row.is_unknown or not model:knows_waits(thread)
  end
  return rows
end

local DELAY_KEYS = { "delay", "delays", "total_delay_ms", "max_delay_ms", "max_delay_at_s" }

perf.on("report", function(report)
  local rows, all = task_rows(), perf.histogram()
  for _, row in ipairs(rows) do
    all:merge(row.delay)
    for _, key in ipairs(row.is_unknown and DELAY_KEYS or {}) do row[key] = nil end
  end
  local columns = {
    { "comm", merge = "key" }, { "run_ms", merge = "sum" }, { "delays", merge = "sum" },
    { "total_delay_ms", title = "total", merge = "sum" }, { "delay", merge = "histogram" },
    { "mean_delay_ms", title = "mean", merge = { mean = "delay", scale = 1e-6 } },
    { "p99_delay_ms", title = "p99", merge = { percentile = 99, of = "delay", scale = 1e-6 } },
    { "max_delay_ms", title = "max", merge = "max" }, { "max_delay_at_s", title = "max at", format = "%.6f" },
  }
  table.insert(columns, 2, options.by_name and { "threads", merge = "sum" } or { "tid", merge = "key" })
  if not options.by_name then table.insert(columns, 2, { "pid", merge = "key" }) end
  report:table { key = "tasks", columns = columns, rows = rows, sort = "max_delay_ms", limit = 30 }
  local missing = model:missing_wakeups(model:selected())
  local title = missing and "Delays that are known" or "Delays"
  report:chart { title = title, kind = "histogram", histogram = all, unit = "ns" }
  if missing then return report:warn(missing) end
  report:headline { table = "tasks", column = "p99_delay_ms", title = "p99 delay", better = "lower" }
  report:headline { table = "tasks", column = "max_delay_ms", title = "Longest delay", better = "lower" }
  report:headline { table = "tasks", column = "total_delay_ms", title = "All delays", better = "lower" }
end)
