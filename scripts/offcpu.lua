local perf = require "perf"
local place_of = require "perf.sched.place"
local sched = require "perf.sched"
local profile = require "perf.profile"

local options = perf.script {
  summary = "Where threads waited: an off-CPU or wall-clock profile",
  description = "Charges each stretch off the CPU to the stack on which the thread left it. Weights are nanoseconds.",
  options = profile.stack_options {
    { "--wall", help = "add the time on the CPU, shared among each thread's samples" },
    { "--state", argument = "STATE", many = true, choices = { "sleeping", "blocked", "runnable" },
      help = "count only this state" },
    { "--native", help = "show the Python interpreter's own functions, and not the program's" },
    { "-p --process", argument = "NAME|PID", many = true, help = "count only this process or thread" },
  },
  formats = { "svg", "folded" },
  events = { "sched:sched_switch" },
  record = {
    switch_events = true, wakeups = true, call_graph = "unwind", frequency = 499, optional_events = { "cpu-clock" },
    python = "threads",
  },
  applies = function(session) return sched.stack_event(session) ~= nil end,
}

local is_chosen = sched.matcher(options.process)
local states = (options.state or {})[1] and options.state or { "sleeping", "blocked", "runnable", "unknown" }
if options.wall then table.insert(states, "running") end
local filter = profile.filter(options)
local time ---@type perf.sched.Stacks

perf.on("begin", function(session)
  sched.require_switches(session)
  if not sched.stack_event(session) then
    perf.warn "the recording does not show where threads left the CPU: record sched:sched_switch with -g"
  end
  time = require "perf.sched.stacks"(session, states, options.native)
  if time.model.hides_cpus then perf.fail "with --cpu, time off the CPU cannot be told from time on the others" end
end)

local function folded(stack, state)
  local frames = #stack > 0 and (stack.truncated and "[truncated];" or "") .. stack:folded(true) .. ";"
  return (frames or "") .. "[" .. state .. "]"
end

-- What --focus and --hide leave of a stack, or nil. Time that no stack explains has an empty one.
local function reshaped(stack)
  if #stack == 0 then return not options.focus[1] and stack or nil end
  if filter then return filter:apply(stack) end
  return stack
end

perf.on("report", function(report)
  local stacks = profile.new "ns"
  local places = perf.aggregate {
    "places", "comm", "state", "place", limit = 25, report = false,
    columns = { { "time_ms", "sum" }, { "time_pct", title = "share", merge = { share = "time_ms" } } },
  }
  for _, thread in ipairs(time.model:selected(is_chosen)) do
    time:each(thread, function(state, whole_stack, ns)
      local stack = reshaped(whole_stack)
      if not stack then return end
      stacks:add(thread.comm, folded(stack, state), ns)
      places:add(thread.comm, state, place_of(stack), ns)
    end)
  end
  local title = options.wall and "Wall-clock time" or "Time off the CPU"
  require("perf.flamegraph").report(report, stacks, { title = title })
  places:add_to(report)
  report:headline { table = "places", column = "time_ms", title = title, better = "lower" }
  local missing = time.model:missing_wakeups(time.model:selected(is_chosen))
  if missing then report:warn(missing) end
end)
