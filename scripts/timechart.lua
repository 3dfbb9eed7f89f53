local perf = require "perf"
local sched = require "perf.sched"
local io_calls = require "perf.sched.io"

local options = perf.script {
  summary = "Show what every CPU and thread was doing",
  description = "Reads what `perf timechart record` (also with -I), `perf sched record` or "
    .. "`perf record --switch-events` wrote. Try -o chart.html.",
  options = {
    { "-P --power-only", help = "show only the CPUs" },
    { "-T --tasks-only", help = "show only the threads" },
    { "-p --process", argument = "NAME|PID", many = true, help = "show only this process or thread" },
    { "--highlight", argument = "NAME|LENGTH", help = "mark the runs of this task, or those longer than 5ms, say" },
    { "-w --width", argument = "PIXELS", type = "integer", default = 1400, help = "the width of the SVG picture" },
  },
  formats = { "svg", "trace" },
  record = {
    switch_events = true, wakeups = true,
    optional_events = { "sched:sched_switch", "power:cpu_idle", "power:cpu_frequency" },
  },
  applies = function(session) return sched.present(session) or io_calls.present(session) end,
}

if options.power_only and options.tasks_only then perf.fail "-P and -T together leave nothing to show" end
if options.width < 400 or options.width > 100000 then perf.fail "--width must be from 400 to 100000" end

local is_chosen = sched.matcher(options.process)

local timeline, lanes
if require("perf.timeline").wanted() then
  timeline = require("perf.timeline").new { title = "Timechart", width = options.width }
  lanes = require "perf.sched.lanes"(timeline, {
    cpus = not options.tasks_only,
    threads = not options.power_only,
    highlight = options.highlight,
  })
end

local hooks, format = lanes and lanes.hooks or {}, perf.context().format
local totals = require "perf.sched.totals"()
if format ~= "svg" and format ~= "trace" then totals:count_runs(hooks) end
hooks.wakers = true -- waking others may be all that is seen of a thread

local model = sched.attach(hooks)
if lanes then lanes:follow(model) end
local add_flame_graph = (format == "html" or format == "json") and require "perf.sched.flame_graph"(model, is_chosen)

perf.on("begin", function(session)
  if io_calls.present(session) then return totals:count_io(model) end
  if not session:find "power:*" then sched.require_switches(session) end
end)

perf.on("report", function(report)
  if timeline then
    lanes:update(function(thread) return model:selects(thread) and is_chosen(thread) end)
    timeline:report(report)
  end
  if add_flame_graph then add_flame_graph(report) end
  if not options.tasks_only then totals:report_cpus(report, model) end
  if not options.power_only then totals:report_threads(report, model, model:selected(is_chosen)) end
end)

perf.on("end", function()
  if not model.threads[1] then return perf.warn "no thread was seen" end
  if model:selected()[1] and not model:selected(is_chosen)[1] then perf.warn "no thread matches --process" end
end)
