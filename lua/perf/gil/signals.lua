-- Reads probes on libc's condition variables, which see every build of CPython alike. A GIL has two of them:
--
--   pthread_cond_timedwait(cond)       a wait starts, or goes on
--   pthread_cond_signal(switch_cond)   acquisition
--   pthread_cond_signal(cond)          release
--   pthread_cond_wait(switch_cond)     hand-over: the thread stands back until another has the GIL
--
-- A process has other condition variables too. Calls on unknown addresses are set aside, and replayed once one thread
-- has signalled both halves of a pair.
local core = require "perf.core"
local perf = require "perf"
local places = require "perf.gil.places"
local silence = require "perf.gil.silence"

local signals = {}

-- A mutex lies between `cond` and `switch_cond`.
local COND_SIZE, USUAL_MUTEX_SIZE = 48, 40
local BACKLOG = 1024
local LONGEST_INTERVAL = 10000000 -- microseconds
-- A thread that is preempted this soon after a release is still in drop_gil, displaced by the thread that it woke.
local HANDOVER_WINDOW = 100000

---@param event_type table
---@return "signal"|"timedwait"|"wait"|nil
function signals.role(event_type)
  if not (event_type.fields.cond and event_type.fields.__probe_ip) then return nil end
  local call = event_type.name:match ":.*cond_(%l+)"
  if call == "signal" or call == "timedwait" or call == "wait" then return call end
end

-- What each call means for a known GIL. `second` is true for its switch_cond.
local function meanings(model)
  local ledger, on_place = model.ledger, model.listener.place
  local meaning = {}

  function meaning.signal(thread, gil, second, time, place)
    if thread.state == "handover" then ledger.end_handover(thread, time) end
    if second then return ledger.acquire(thread, gil, time, "exact") end
    if gil.holder == thread then
      ledger.release(thread, time, "outside")
    elseif thread.state == "waiting" and thread.gil == gil then
      return -- glibc itself: a wait that timed out passes on the signal that it was too late for
    else
      ledger.release_unexpectedly(thread, gil, time)
    end
    if place then on_place(thread, place) end
  end

  function meaning.timedwait(thread, gil, second, time)
    if second or thread.state == "waiting" and thread.gil == gil then return end
    if thread.state == "handover" then ledger.end_handover(thread, time) end
    ledger.ask(thread, gil, time)
    thread.contended = true
  end

  function meaning.wait(thread, gil, second, time)
    if not second then return end
    silence.note_handover(thread, gil, time, model.roles.timedwait and ledger.lost == 0)
    if thread.state == "outside" then thread.state = "handover" end
  end

  return meaning
end

local function new_backlog(lost)
  return { signaller = {}, waited = { wait = {}, timedwait = {} }, repeating = {}, lost = lost }
end

-- Keeps a call on an unknown address, unless it only goes on with a timed wait.
local function keep(backlog, call)
  local timed = call.role == "timedwait" and call.address or nil
  if timed and backlog.repeating[call.thread] == timed then return end
  backlog[#backlog + 1], backlog.repeating[call.thread] = call, timed
  if call.role == "signal" then
    backlog.signaller[call.address] = call.thread
  else
    backlog.waited[call.role][call.address] = true
  end
end

-- A backlog ends at lost events, and loses its older half when it is full.
local function backlog_of(process, lost)
  local old = process.backlog
  if old and old.lost == lost and #old < 2 * BACKLOG then return old end
  process.backlog = new_backlog(lost)
  if old and old.lost == lost then
    for i = BACKLOG + 1, #old do keep(process.backlog, old[i]) end
  end
  return process.backlog
end

-- What the memory around a variable says, where the probe reads it: true if it is a GIL's `cond`, false if it is not.
-- A single wait can prove it, so a GIL that is never released shows too.
local function evidence(role, fields)
  if not fields.interval then return nil end
  local f = perf.event().fields
  if f.interval <= 0 or f.interval >= 1 << 32 then return false end
  if role ~= "timedwait" or not (fields.mutex and fields.locked) then return nil end
  return f.mutex == f.cond + COND_SIZE and f.locked == 1 and f.interval <= LONGEST_INTERVAL or nil
end

---@param model perf.gil.Model
---@param session table
---@return fun(event_type: table, role: string) follow
function signals.decoder(model, session)
  local roster, meaning = model.roster, meanings(model)
  local threads = roster.threads
  local glibc_mutex_size = core.arch.find(session.header.arch or "").glibc_mutex_size

  local function distance_in(process)
    local is_glibc = not roster:uses_musl(process.pid)
    process.distance = COND_SIZE + (is_glibc and glibc_mutex_size or USUAL_MUTEX_SIZE)
    return process.distance
  end

  local function recognize(process, cond)
    local gil, distance = nil, process.distance
    for _, call in ipairs(process.backlog) do
      if call.address == cond or call.address == cond + distance then
        gil = gil or roster:gil(process, cond, call.time)
        local thread, second = call.thread, call.address ~= cond
        if not thread.life then meaning[call.role](thread, gil, second, call.time, call.place) end
      end
    end
  end

  -- An array of mutexes and variables has the same spacing, but nobody waits on a GIL's two in these ways.
  local function completes_pair(backlog, call)
    local cond, switch_cond = call.address, call.address + call.thread.process.distance
    return call.role == "signal" and backlog.signaller[switch_cond] == call.thread
      and not backlog.waited.wait[cond] and not backlog.waited.timedwait[switch_cond]
  end

  local function consider(call, is_gil)
    local process = call.thread.process
    local backlog = backlog_of(process, model.ledger.lost)
    keep(backlog, call)
    if is_gil == nil then is_gil = completes_pair(backlog, call) end
    if is_gil then recognize(process, call.address) end
  end

  perf.on("switch", { "tid", "time", "f.out", "f.preempted" }, function(tid, time, out, preempted)
    local thread = threads[tid]
    if not (thread and time) then return end
    if not out then
      if thread.state == "handover" then model.ledger.end_handover(thread, time) end
    elseif preempted and thread.state == "outside" and time - thread.since < HANDOVER_WINDOW then
      thread.state = "handover"
    end
  end)

  return function(event_type, role)
    local act, fields = meaning[role], event_type.fields
    local read_place = role == "signal" and model.listener.place and model.place_reader(event_type)
    local reads_gil = role == "timedwait" and fields.interval
    local keys = places.after(event_type, "tid", "time", "f.cond", reads_gil and "f.interval" or "cpu")
    perf.on(event_type, keys, function(tid, time, address, interval, func, file)
      local thread = threads[tid] or roster:enter()
      local process = thread.process
      local gap = time - (thread.hit_at or 0)
      if gap < model.shortest_gap and gap > 0 then model.shortest_gap = gap end
      process.hits, process.hit_at, thread.hit_at = process.hits + 1, time, time
      if time > model.now then model.now = time end
      local gil = process.by_address[address - (process.distance or distance_in(process))]
      if gil then return act(thread, gil, true, time) end
      gil = process.by_address[address]
      local place = read_place and read_place(func, file)
      if not gil then
        local call = { role = role, thread = thread, address = address, time = time, place = place }
        return consider(call, evidence(role, fields))
      end
      if reads_gil then
        -- Each waiter's call names what the holder is in, while the hold lasts.
        local holder_place = (gil.holder or gil.holds == 0) and not model.has_samples and model.place_named(func, file)
        if holder_place then model.ledger.see(gil, holder_place, 1) end
        gil.interval = interval * 1000
      end
      act(thread, gil, false, time, place)
    end)
  end
end

return signals
