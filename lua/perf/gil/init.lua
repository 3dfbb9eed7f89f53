-- The GIL model: who held CPython's global interpreter lock and who waited, from any source of events.
-- docs/gil-model.md describes it. Data flows through this folder from the top down:
--
--   recording   probes chooses where to probe the Python that interpreter finds; engine/python needs no probes
--   decoding    reader takes the events of engine/python, signals the probes in libc, calls those in the interpreter;
--               places reads their names and stacks
--   the model   ledger is the state machine, roster has who exists, queue shares out the blame for waiting,
--               evidence sums what was seen of one hold, silence notices probes that stop
--   listeners   costs charges time to places, over_time says when that was, lanes draws it
--   output      report lays out rows in columns, the words of verdict and the warnings of trust; top is live
local perf = require "perf"
local calls = require "perf.gil.calls"
local places = require "perf.gil.places"
local signals = require "perf.gil.signals"
local silence = require "perf.gil.silence"

local gil = {}

local KEEP, KEEP_LIVE = 2000, 100 -- exited threads and processes

---@class perf.gil.Model
---@field now integer the time of the latest event, as of the end or the last `advance`
---@field roster perf.gil.Roster
---@field ledger perf.gil.Ledger
---@field listener perf.gil.Listener
---@field place_reader fun(event_type: table): perf.gil.PlaceReader?
---@field place_named perf.gil.PlaceReader
---@field roles table<string, boolean> the kinds of probe in the recording
---@field hits_per_hold integer of the probes whose hits are not counted one by one
---@field has_addresses boolean? whether take_gil has a `gil` argument
---@field has_switches boolean?
---@field has_samples boolean? whether perfscript's reader took the holders' stacks
---@field has_gaps boolean? whether it missed some time of some GIL
---@field shortest_gap number between two hits of a probe in one thread
---@field problems perf.gil.Problem[] the processes that the reader could not read
---@field free_threaded boolean? whether the probes were chosen for a free-threaded build
---@field unpaired integer? the address of a take_gil that has no return probe
---@field is_selected? fun(pid: integer, tid: integer, comm: string): boolean the threads of --tid and --comms
---@field ended boolean?
local Model = {}
Model.__index = Model

local function catch_up(model, thread)
  model.now = math.max(model.now, thread.since, thread.switched_outside, thread.active_until)
end

---Brings `now` up to the latest event. Looking for it here spares most handlers the work.
---@return integer now
function Model:advance()
  for _, thread in pairs(self.roster.threads) do catch_up(self, thread) end
  return self.now
end

---@param settings { stall: number?, switch_interval: number? } in nanoseconds
function Model:configure(settings)
  self.ledger.stall = settings.stall or self.ledger.stall
  self.ledger.interval = settings.switch_interval or self.ledger.interval
end

---@return perf.gil.Thread[]
function Model:threads() return self.roster:all_threads() end

---@return perf.gil.Gil[]
function Model:gils() return self.roster:all_gils() end

local function role_of(event_type) return calls.role(event_type) or signals.role(event_type) end

---Whether the recording has the stacks that perfscript's reader takes of each holder.
---@param session table
---@return boolean
function gil.has_samples(session)
  return session:find "python:gil_holder" ~= nil
end

---Whether the recording has GIL events.
---@param session table
---@return boolean
function gil.present(session)
  if gil.has_samples(session) then return true end
  for _, event_type in ipairs(session.events) do
    if calls.role(event_type) or signals.role(event_type) == "signal" then return true end
  end
  return false
end

---Whether they tell where in the program a thread was.
---@param session table
---@return boolean
function gil.has_places(session)
  if gil.has_samples(session) then return true end
  for _, event_type in ipairs(session.events) do
    if role_of(event_type) and places.present(event_type) then return true end
  end
  return false
end

---The probes for a recorder's target: the `probes` of a declaration's `record`.
---@param target { command: string[]?, pid: integer?, all: boolean? }
---@return table[]
function gil.probes(target)
  return require "perf.gil.probes"(target)
end

---For a declaration's `record`: the shim or sampling, and under --exact the probes.
gil.record = { python = "gil", exact = { probes = gil.probes, switch_events = true } }

local function follow_probes(model, session)
  for _, event_type in ipairs(session.events) do
    local role = role_of(event_type)
    if role and not (event_type.has.time and event_type.has.tid) then
      perf.fail(event_type.name .. " was recorded without times or threads")
    end
    if role then model.roles[role] = true end
    if role == "take" and event_type.fields.gil then model.has_addresses = true end
    if role and event_type.name:find "free_threaded" then model.free_threaded = true end
    if event_type.attr.context_switch then model.has_switches = true end
  end
  local follow_signals = model.roles.signal and signals.decoder(model, session)
  for _, event_type in ipairs(session.events) do
    local call, signal = calls.role(event_type), signals.role(event_type)
    if call then
      (follow_signals and calls.assist or calls.follow)(model, event_type, call)
    elseif signal and follow_signals then
      follow_signals(event_type, signal)
    end
  end
end

-- What a thread was doing when its probes went silent did not last until now.
local function close(model, thread, time, exited)
  if silence.of_holds(thread.process, time) then return model.ledger.forget(thread, time) end
  model.ledger.close(thread, time, exited)
end

local function follow_lives(model)
  local roster = model.roster
  local function leave(pid, tid, time)
    local thread = roster.threads[tid]
    if thread then
      close(model, thread, time, true)
      catch_up(model, thread)
    end
    roster:leave(pid, tid, time)
  end

  -- Records that describe what was already running have no time.
  local function begin(e, f)
    if (e.time or 0) == 0 then return end
    leave(f.pid, f.tid, e.time)
    roster:note_birth(f.tid, e.time)
  end

  perf.on("fork", function(e, f)
    begin(e, f)
    if f.pid ~= f.ppid and roster:uses_musl(f.ppid) then roster:note_musl(f.pid) end
  end)
  perf.on("exit", function(e, f) leave(f.pid, f.tid, e.time or model.now) end)
  perf.on("comm", function(e, f)
    if f.exec then return begin(e, f) end
    local thread = roster.threads[f.tid]
    if thread then thread.comm = f.comm end
    if f.tid == f.pid and roster.processes[f.pid] then roster.processes[f.pid].comm = f.comm end
  end)
  perf.on("mmap", function(_, f)
    if f.path:find "python3%.%d+t%f[%W]" then roster:note_free_threaded(f.pid) end
    if f.path:find "musl[^/]*%.so" or f.path:find "musl/libc%.so$" then roster:note_musl(f.pid) end
  end)
end

local function switch_while_holding(thread, time, out, preempted)
  local left = thread.left_cpu
  thread.left_cpu = out and time
  if out then thread.preempted = preempted end
  if not (left and left >= thread.since and time > left) then return end
  if thread.off_cpu_since ~= thread.since then
    thread.off_cpu_since, thread.off_cpu, thread.runnable = thread.since, 0, 0
  end
  thread.off_cpu = thread.off_cpu + time - left
  if thread.preempted then thread.runnable = thread.runnable + time - left end
end

local function follow_switches(model)
  local threads = model.roster.threads
  perf.on("switch", { "tid", "time", "f.out", "f.preempted" }, function(tid, time, out, preempted)
    local thread = threads[tid]
    if not (thread and time) then return end
    if thread.state ~= "holding" then
      thread.switched_outside = time
    else
      if time > model.now then model.now = time end
      switch_while_holding(thread, time, out, preempted)
    end
  end)
end

local function follow_losses(model)
  local roster, ledger = model.roster, model.ledger
  perf.on("lost", function(e, f)
    local last_seen = model:advance()
    local time = math.max(e.time or 0, last_seen)
    ledger.lost = ledger.lost + f.count
    for _, thread in pairs(roster.threads) do ledger.forget(thread, time) end
    for _, process in pairs(roster.processes) do
      for _, lock in ipairs(process.gils) do lock.released = math.max(lock.released, time) end
    end
    if model.listener.lost and roster.start then model.listener.lost(last_seen, time) end
  end)
end

-- Holds close first, so that the threads still waiting are charged to their holder.
local function finish(model)
  local roster, now = model.roster, model:advance()
  for _, state in ipairs { "holding", "waiting", "displaced" } do
    for _, thread in pairs(roster.threads) do
      if thread.state == state then close(model, thread, now, false) end
    end
  end
  roster:end_all(now)
  model.ended = true
  if model.listener.finish then model.listener.finish() end
end

local LISTENER_FUNCTIONS = {
  "hold", "wait", "handover", "place", "sums", "sample", "holder_sample", "thread_end", "process_end", "lost", "finish",
}

-- One listener that calls all of these.
local function combine(listeners)
  local combined = {}
  for i = 1, listeners.n do
    for _, name in ipairs(LISTENER_FUNCTIONS) do
      local first, second = combined[name], listeners[i] and listeners[i][name] or nil
      combined[name] = first and second and function(...)
        first(...)
        second(...)
      end or first or second
    end
  end
  return combined
end

---Follows the GIL in the running script's session. Call it at the top of a script or in its "begin" handler.
---@param ... perf.gil.Listener|false|nil
---@return perf.gil.Model
function gil.attach(...)
  local context, listener = perf.context(), combine(table.pack(...))
  local model = setmetatable({
    roster = require "perf.gil.roster"(context.live and KEEP_LIVE or KEEP, listener),
    ledger = require "perf.gil.ledger"(listener),
    listener = listener,
    roles = {},
    hits_per_hold = 0,
    shortest_gap = math.huge,
    problems = {},
    now = 0,
  }, Model)
  model.place_reader, model.place_named = places.probe_reader()

  local function begin(session)
    if not gil.present(session) then return end
    if #(session.time_ranges or {}) > 1 then perf.fail "the GIL cannot be followed across several ranges of --time" end
    -- A process has GILs of its own, so --pid hides nothing that matters; but one thread's waits depend on all.
    local selection = context.settings.session or {}
    if selection.tid or selection.comms then model.is_selected = session:take_thread_selection() end
    model.has_samples = gil.has_samples(session)
    if session:find "python:gil_begin" then model.roster:expect_no_births() end
    if model.has_samples then require("perf.gil.reader").follow(model, session) end
    follow_probes(model, session)
    if next(model.roles) then silence.follow(model) end
    follow_lives(model)
    follow_switches(model)
    follow_losses(model)
  end

  if context.session then begin(context.session) else perf.on("begin", begin) end
  perf.on("end", function() finish(model) end)
  return model
end

return gil
