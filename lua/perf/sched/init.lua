-- The scheduler model: what state each thread was in, and on which CPU. docs/scheduler-model.md describes it.
local abi = require "perf.format.abi"
local core = require "perf.core"
local perf = require "perf"
local target = require "perf.models.target"
local threads = require "perf.sched.thread"

local sched = {}

---@alias perf.sched.State "running"|"runnable"|"sleeping"|"blocked"|"unknown"
---@alias perf.sched.Length perf.sched.State|"woken"|"off_cpu"

---Gets each finished stretch of a state. `next` is nil where the recording or the thread ends.
---@alias perf.sched.Hook fun(thread: perf.sched.Thread, start: integer, stop: integer, next?: perf.sched.State)

---@class perf.sched.Options
---@field running? perf.sched.Hook
---@field runnable? perf.sched.Hook
---@field sleeping? perf.sched.Hook
---@field blocked? perf.sched.Hook
---@field unknown? perf.sched.Hook
---@field changed? fun(thread: perf.sched.Thread, time: integer) after each change of `thread.state`
---@field lost? fun(start: integer, stop: integer, count: integer, cpu?: integer)
---@field wakers? boolean keep `thread.waker`
---@field stacks? boolean keep `thread.stack`
---@field lengths? perf.sched.Length[] keep these in `thread.lengths` and `thread.longest_at`

---@class perf.sched.Model
---@field threads perf.sched.Thread[] in order of appearance
---@field has_switches boolean whether there is anything to follow
---@field knows_blocked boolean whether blocked can be told from sleeping
---@field knows_wakeups boolean whether a woken thread's wait can be told from its sleep
---@field hides_cpus boolean --cpu is given, so a thread that seems to wait or sleep may be running elsewhere
---@field package engine table<string, function> engine/sched, which decodes the states
---@field package wakeup string the tracepoint that it follows for them
---@field session any
---@field selection? fun(pid: integer, tid: integer, comm: string): boolean that of --pid, --tid and --comms
local Model = {}
Model.__index = Model

sched.STATES = { "running", "runnable", "sleeping", "blocked", "unknown" }

local NEGLIGIBLE, FEW_WAKEUPS = 0.05, 2

local function has_records(session)
  for _, type in ipairs(session.events) do
    if type.attr.context_switch then return true end
  end
  return false
end

-- Our recorder pins a tracepoint that it records wherever it fires: see perf.record.wakeups.
local function is_widened(session, name)
  local type, is_pinned = session:find(name), false
  if not (type and (session.header.version or ""):find "^perfscript") then return false end
  abi.visit_attr(session.header.big_endian and ">" or "<", type.attr.bytes, function(key, value)
    if key == "pinned" then is_pinned = value == 1 end
  end)
  return is_pinned
end

---Whether a recording has context switches: the `applies` of a declaration.
---@param session any
---@return boolean
function sched.present(session)
  return session:find "sched:sched_switch" ~= nil or has_records(session)
end

---The event whose stacks show where a thread leaves a CPU.
---@param session any
---@return table? type
function sched.stack_event(session)
  for _, name in ipairs { "sched:sched_switch", "context-switches", "cs" } do
    local type = session:find(name)
    if type and (type.has.callchain or type.has.user_stack) then return type end
  end
end

---The thread in which an event happened, or nil if that is the idle task or is not known.
---@param e { pid: integer?, tid: integer?, comm: string }
---@return perf.sched.Thread?
function Model:thread(e)
  local tid = e.tid
  return tid and tid > 0 and self.engine.recorded(e.pid, tid, e.comm) or nil
end

---The recorded thread that a tracepoint's field names, or nil if it is not a recorded one.
---@param id integer
---@param comm? string its name, if the tracepoint has that too
---@return perf.sched.Thread?
function Model:named(id, comm)
  return self.engine.named(id, comm)
end

---Whether the recording has shown itself to be of whole CPUs, and not of chosen processes.
---@return boolean
function Model:is_system_wide()
  return self.engine.is_system_wide()
end

---Whether the recording has a tracepoint wherever it fired, and not only in the recorded threads.
---@param name string
---@return boolean
function Model:sees_all(name)
  return self:is_system_wide() and self.session:find(name) ~= nil or is_widened(self.session, name)
end

---Whether all of a thread's waits for a CPU are known. Without its wake-up, a wait is part of the sleep before it.
---@param thread perf.sched.Thread
---@return boolean
function Model:knows_waits(thread)
  if self.hides_cpus then return false end
  local missed = thread.missed_wakeups
  -- Whole CPUs miss a few at the edges and in races. Many are missing where only some CPUs or a cgroup were recorded.
  return missed == 0 or missed <= math.max(FEW_WAKEUPS, NEGLIGIBLE * thread.runs) and self:sees_all(self.wakeup)
end

---Whether the thread's sleeps that lack their wake-up are long enough to change its total wait for a CPU.
---@param thread perf.sched.Thread
---@return boolean
function sched.may_hide_waits(thread)
  return thread.doubtful > NEGLIGIBLE * thread.runnable
end

---Whether the thread's total wait for a CPU is known, or the sleeps that may hide some are too short to matter.
---@param thread perf.sched.Thread
---@return boolean
function Model:knows_runnable(thread)
  return self:knows_waits(thread) or not self.hides_cpus and not sched.may_hide_waits(thread)
end

---What to tell the reader if wake-ups of some of these threads are missing.
---@param list perf.sched.Thread[]
---@return string?
function Model:missing_wakeups(list)
  if self.hides_cpus then return "--cpu hides what threads do on the other CPUs, so their waits are unknown" end
  local missed = 0
  for _, thread in ipairs(list) do missed = missed + (self:knows_waits(thread) and 0 or thread.missed_wakeups) end
  return missed > 0 and ("the recording lacks %d wake-ups, so those waits for a CPU cannot be told from sleep: "
    .. "record as root, with `perfscript record -s %s` or `perf sched record`"):format(missed, perf.context().name)
    or nil
end

---The time up to which the states are known.
---@return integer
function Model:now()
  return self.engine.now()
end

---Nanoseconds in each state, with the stretch that is still open at `now`.
---@param thread perf.sched.Thread
---@param now integer
---@return table<perf.sched.State, integer>
function sched.totals(thread, now)
  local totals = {}
  for _, state in ipairs(sched.STATES) do totals[state] = thread[state] end
  if thread.state then
    totals[thread.state] = totals[thread.state] + math.max((thread.exit_time or now) - thread.since, 0)
  end
  return totals
end

---Counts a thread's sleeps that lack their wake-up as unknown, if they may hide waits that matter. Even where all
---wake-ups are asked for, a busy kernel drops a few.
---@param thread perf.sched.Thread
---@param totals table<perf.sched.State, integer> as sched.totals() gave them
function sched.set_doubt_apart(thread, totals)
  if not sched.may_hide_waits(thread) then return end
  totals.unknown = totals.unknown + thread.doubtful
  totals.blocked = totals.blocked - thread.doubtful_blocked
  totals.sleeping = totals.sleeping - (thread.doubtful - thread.doubtful_blocked)
end

---A test of whether a thread has one of these pids, tids or names. With no words, every thread passes.
---@param words? string[]
---@return fun(thread: perf.sched.Thread): boolean
function sched.matcher(words)
  local matches = target.matcher(words)
  return function(thread)
    for name in pairs(thread.names) do
      if matches(nil, nil, name) then return true end
    end
    return matches(thread.pid, thread.tid)
  end
end

---Whether --pid, --tid and --comms choose this thread, under any name that it has had. The model follows the
---others too, or it would miss the switches in which they give way to the chosen.
---@param thread perf.sched.Thread
---@return boolean
function Model:selects(thread)
  local selection = self.selection
  if not selection then return true end
  for name in pairs(thread.names) do
    if selection(thread.pid, thread.tid, name) then return true end
  end
  return selection(thread.pid, thread.tid, thread.comm)
end

---The threads that the command line selects, in order of appearance.
---@param test? fun(thread: perf.sched.Thread): boolean one more that they must pass
---@return perf.sched.Thread[]
function Model:selected(test)
  local found = {}
  for _, thread in ipairs(self.threads) do
    if self:selects(thread) and (not test or test(thread)) then found[#found + 1] = thread end
  end
  return found
end

local function finish(model)
  model.engine.finish()
  local unknown = 0
  for _, thread in ipairs(model:selected()) do unknown = unknown + thread.unknown end
  if model.selection and not model:selected()[1] then
    perf.context():warn_of_nothing "no thread matches --pid, --tid and --comms"
  end
  if unknown > 0 and not has_records(model.session) and not model:is_system_wide() then
    perf.warn(("%.1f ms of the threads' time is unknown: a recording of chosen processes shows a thread's return to "
      .. "a CPU only with --switch-events"):format(unknown / 1e6))
  end
end

local function check(session)
  local ranges = session.time_ranges
  if ranges and #ranges > 1 then perf.fail "threads cannot be followed across several ranges of --time: give one" end
  local switch = session:find "sched:sched_switch"
  if switch and not (switch.has.time and switch.has.raw and switch.fields.prev_pid) then
    perf.fail(("%s has sched:sched_switch without its times or its fields"):format(session.path))
  end
end

local function lengths_of(options)
  local wanted = { woken = false, off_cpu = false }
  for _, state in ipairs(sched.STATES) do wanted[state] = false end
  for _, kind in ipairs(options.lengths or {}) do
    if wanted[kind] == nil then error(("sched.attach: there are no lengths called '%s'"):format(kind), 0) end
    wanted[kind] = true
  end
  return wanted
end

-- The engine's handlers take no values: they read the event where it lies.
local function listen(what, handler)
  perf.context():listen(what, handler, nil, {})
end

-- Of the scheduler's other tracepoints, only the one that fires at each tick can add to what is known. Most of what
-- the reader of Python writes is about threads that may be asleep.
local SHOWS_RUNNING = {
  ["sched:sched_stat_runtime"] = true, ["python:stack"] = true, ["python:gil_take"] = true, ["python:gil_drop"] = true,
}

local function begin(model, session, options)
  check(session)
  -- sched_waking fires in the waker, where sched_wakeup may fire on the woken thread's CPU.
  local wakeup = session:find "sched:sched_waking" and "sched:sched_waking" or "sched:sched_wakeup"
  local stacks = options.stacks and sched.stack_event(session)
  model.session, model.selection = session, session:take_thread_selection()
  model.has_switches, model.knows_blocked = sched.present(session), session:find "sched:sched_switch" ~= nil
  model.knows_wakeups = model.has_switches and session:find(wakeup) ~= nil
  model.wakeup, model.hides_cpus = wakeup, (perf.context().settings.session or {}).cpu ~= nil

  local follow = {
    switches = model.has_switches, switch_records = has_records(session), stacks = stacks,
    switch_stacks = stacks and stacks:matches "sched:sched_switch", wakeup_new = session:find "sched:sched_wakeup_new",
    all_wakeups = is_widened(session, wakeup), lengths = lengths_of(options),
  }
  local engine = core.sched.scheduler(session, options, follow, function(index)
    table.insert(model.threads, threads.new(index, options.lengths ~= nil))
    return model.threads[#model.threads]
  end, threads.measure)
  model.engine = engine

  for _, kind in ipairs { "fork", "comm", "exit", "lost", follow.switch_records and "switch" or nil } do
    listen(kind, engine.on_record)
  end
  if stacks and not follow.switch_stacks then listen(stacks, engine.on_stack) end
  listen("sched:sched_switch", engine.on_switch)
  if not model.has_switches then return end
  listen(wakeup, engine.on_wake)
  listen("sched:sched_wakeup_new", engine.on_wake)
  for _, type in ipairs(session.events) do
    local is_doubtful = type.name:find "^sched:" or type.name:find "^python:"
    if not is_doubtful or SHOWS_RUNNING[type.name] then listen(type, engine.on_sight) end
  end
end

---Follows the threads of the script's recording. Call it before the first event.
---@param options? perf.sched.Options
---@return perf.sched.Model
function sched.attach(options)
  options = options or {}
  local model = setmetatable({ threads = {} }, Model)
  local session = perf.context().session
  if session then
    begin(model, session, options)
  else
    perf.on("begin", function(opened) begin(model, opened, options) end)
  end
  perf.on("end", function() finish(model) end)
  return model
end

---Ends the script with advice unless the recording has context switches.
---@param session any
function sched.require_switches(session)
  if sched.present(session) then return end
  perf.fail(("%s has no context switches: record with `perfscript record -s %s`, `perf sched record` or "
    .. "`perf record --switch-events`"):format(session.path, perf.context().name))
end

return sched
