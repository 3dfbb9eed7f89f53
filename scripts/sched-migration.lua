local perf = require "perf"
local memo = require "perf.models.memo"
local sched = require "perf.sched"

perf.script {
  summary = "How long each CPU's run queue was, and which tasks moved between CPUs",
  description = "A run queue holds the running task and those that wait for its CPU.",
  formats = { "svg", "trace" },
  record = {
    switch_events = true, wakeups = true, optional_events = { "sched:sched_switch", "sched:sched_migrate_task" },
  },
  applies = function(session) return session:find "sched:sched_migrate_task" ~= nil end,
}

local timeline = require("perf.timeline").new { title = "Run queues" }
local queues = require "perf.sched.queues"(require("perf.timeline").wanted() and timeline or nil)
local place = queues.place

-- By thread, and then by route: the kernel's migrations, and the runs on another CPU than the run before.
local migrations, hops = memo(function() return {} end), memo(function() return {} end)

local function count_move(moves, thread, from, to)
  local counts, route = moves[thread], from << 32 | to
  counts[route] = (counts[route] or 0) + 1
end

local last_cpu = {}

local model = sched.attach {
  changed = function(thread, time)
    local state, cpu = thread.state, thread.cpu
    place(thread, (state == "running" or state == "runnable") and cpu or nil, time)
    if state ~= "running" or last_cpu[thread] == cpu then return end
    if cpu and last_cpu[thread] then count_move(hops, thread, last_cpu[thread], cpu) end
    last_cpu[thread] = cpu
  end,
}

local function send_to(thread, cpu, time)
  if thread and thread.state == "runnable" then place(thread, cpu, time) end
end

local function on_wakeup(id, cpu, time) send_to(model:named(id), cpu, time) end

perf.on("begin", function(session)
  sched.require_switches(session)
  for _, type in ipairs(session.events) do
    if type:matches "sched:sched_wak*" and type.fields.target_cpu then
      perf.on(type, { "f.pid", "f.target_cpu", "time" }, on_wakeup)
    end
  end
  if not session:find "sched:sched_migrate_task" then return end
  perf.on("sched:sched_migrate_task", function(e, f)
    local thread = model:named(f.pid, f.comm)
    if thread and f.orig_cpu ~= f.dest_cpu then count_move(migrations, thread, f.orig_cpu, f.dest_cpu) end
    send_to(thread, f.dest_cpu, e.time)
  end)
end)

local function values(map)
  local list = {}
  for _, value in pairs(map) do list[#list + 1] = value end
  return list
end

perf.on("report", function(report)
  local has_migrations = model:sees_all "sched:sched_migrate_task"
  local moves = has_migrations and migrations or hops
  local cpus, tasks = queues.rows(model:now()), {}
  local routes = memo(function(key) return { from_cpu = key >> 32, to_cpu = key & 0xffffffff, migrations = 0 } end)
  for _, thread in ipairs(model:selected()) do
    local task = { pid = thread.pid, tid = thread.tid, comm = thread.comm, migrations = 0 }
    for key, count in pairs(moves[thread]) do
      local route = routes[key]
      local from, to = cpus[route.from_cpu], cpus[route.to_cpu]
      task.migrations, route.migrations = task.migrations + count, route.migrations + count
      from.moved_out, to.moved_in = from.moved_out + count, to.moved_in + count
    end
    if task.migrations > 0 then tasks[#tasks + 1] = task end
  end
  local missing = model:missing_wakeups(model.threads)
  for _, row in pairs(missing and cpus or {}) do row.task_ms, row.max_length, row.overloaded_ms = nil, nil, nil end
  timeline:report(report)
  report:table {
    key = "cpus", title = "CPUs", rows = values(cpus), sort = "cpu", ascending = true,
    columns = {
      { "cpu", merge = "key" },
      { "task_ms", merge = "sum", hidden = true }, { "span_ms", merge = "sum", hidden = true },
      { "mean_length", merge = { ratio = { "task_ms", "span_ms" } } }, { "max_length", merge = "max" },
      { "overloaded_ms", merge = "sum" }, { "moved_in", merge = "sum" }, { "moved_out", merge = "sum" },
    },
  }
  report:table {
    key = "tasks", rows = tasks, sort = "migrations", limit = 20,
    columns = {
      { "pid", merge = "key" }, { "tid", merge = "key" }, { "comm", merge = "key" }, { "migrations", merge = "sum" },
    },
  }
  report:table {
    key = "routes", rows = values(routes), sort = "migrations", limit = 10,
    columns = { { "from_cpu", merge = "key" }, { "to_cpu", merge = "key" }, { "migrations", merge = "sum" } },
  }
  if not next(cpus) then report:warn "the recording does not say which CPU a task ran on: record with --sample-cpu" end
  if not model:is_system_wide() then report:note "The run queues count only the recorded threads." end
  if not has_migrations then
    report:note "Without sched:sched_migrate_task of whole CPUs, a migration is a run on another CPU."
  end
  if missing then report:warn(missing) end
  if next(cpus) then report:headline { table = "cpus", column = "moved_in", title = "Migrations", better = "lower" } end
  report:headline { table = "cpus", column = "overloaded_ms", title = "Overloaded", better = "lower" }
end)
