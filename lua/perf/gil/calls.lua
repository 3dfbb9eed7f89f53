-- Reads probes on the interpreter's own take_gil and drop_gil. A hold runs from the return of the first to the entry
-- of the second; the time inside drop_gil is hand-over. Compilers clone and inline both, so any probe may be missing.
local perf = require "perf"
local places = require "perf.gil.places"

local calls = {}

---What an event type marks. Names do not tell entries from returns: `perf probe -f` calls a return take_gil_1.
---@param event_type table
---@return "take"|"taken"|"drop"|"dropped"|nil
function calls.role(event_type)
  local name, fields = event_type.name, event_type.fields
  local returns = fields.__probe_func
  if not (returns or fields.__probe_ip) then return nil end
  if name:find ":.*take_gil" then return returns and "taken" or "take" end
  if name:find ":.*drop_gil" or name:find ":PyEval_SaveThread" then return returns and "dropped" or "drop" end
end

-- An address of take_gil is paired once a return from it has been seen in the process.
local function note_entry(thread, address)
  local paired = thread.process.paired[address]
  thread.paired, thread.unpaired = paired and address or false, not paired and address
end

local function note_return(thread, address)
  thread.process.paired[address], thread.unpaired = true, false
end

---@return fun(thread: perf.gil.Thread, func: any, file: any)? note nil if nobody listens, or the events do not say
local function place_noter(model, event_type)
  local on_place = model.listener.place
  local read_place = on_place and model.place_reader(event_type)
  return read_place and function(thread, func, file)
    local place = read_place(func, file)
    if place then on_place(thread, place) end
  end
end

---Each follows one event type.
---@type table<string, fun(model: perf.gil.Model, event_type: table)>
local handlers = {}

function handlers.take(model, event_type)
  local roster, ask = model.roster, model.ledger.ask
  local threads, has_address = roster.threads, event_type.fields.gil
  -- No bytecode runs between a release and the next take, so this names the end of the previous hold.
  local note_place = event_type.fields.func and place_noter(model, event_type)
  perf.on(event_type, places.after(event_type, "tid", "time", "f.__probe_ip"), function(tid, time, entry, func, file)
    local thread = threads[tid] or roster:enter()
    local gil = has_address and roster:gil(thread.process, perf.event().fields.gil, time) or thread.gil
    ask(thread, gil or roster:gil(thread.process, 0, time), time)
    if entry ~= thread.paired then note_entry(thread, entry) end
    if note_place then note_place(thread, func, file) end
  end)
end

local function taken_unexpectedly(model, thread, time)
  if model.roles.take then
    if thread.state == "holding" then return model.ledger.count "repeated" end
    model.ledger.count(thread.state == "unknown" and "waiting_at_start" or "unseen_request")
  end
  local process = thread.process
  model.ledger.acquire(thread, thread.gil or process.gils[1] or model.roster:gil(process, 0, time), time, "exact")
end

function handlers.taken(model, event_type)
  local roster, acquire = model.roster, model.ledger.acquire
  local threads = roster.threads
  perf.on(event_type, { "tid", "time" }, function(tid, time)
    local thread = threads[tid] or roster:enter()
    if thread.unpaired then note_return(thread, perf.event().fields.__probe_func) end
    if thread.state ~= "waiting" then return taken_unexpectedly(model, thread, time) end
    acquire(thread, thread.gil, time, "exact")
  end)
end

-- A waiting thread calls drop_gil in two cases, which only the address of its take_gil tells apart.
local function drop_while_waiting(model, thread, time)
  local ledger, gil = model.ledger, thread.gil
  if thread.unpaired then -- a copy of take_gil without a return probe
    ledger.count "unpaired"
    model.unpaired = thread.unpaired
    ledger.acquire(thread, gil, gil.holder and time or thread.since, "inferred")
    ledger.release(thread, time, "handover")
  else -- a daemon thread won the GIL during finalization, and take_gil gives it back
    ledger.count "nested_drop"
    ledger.end_wait(thread, time)
    thread.state = "handover"
  end
end

local function drop_unexpectedly(model, thread, time)
  local process = thread.process
  if thread.state == "waiting" then return drop_while_waiting(model, thread, time) end
  local gil = thread.gil or process.gils[1] or not model.has_addresses and model.roster:gil(process, 0, time)
  if not gil then return end
  model.ledger.release_unexpectedly(thread, gil, time)
  thread.state = "handover"
end

function handlers.drop(model, event_type)
  local roster, release = model.roster, model.ledger.release
  local threads = roster.threads
  local note_place = place_noter(model, event_type)
  perf.on(event_type, places.after(event_type, "tid", "time"), function(tid, time, func, file)
    local thread = threads[tid] or roster:enter()
    if thread.state == "holding" then
      release(thread, time, "handover")
    elseif thread.state == "handover" then
      return -- a wrapper and the function that it calls are both probed: the first counts
    else
      drop_unexpectedly(model, thread, time)
    end
    if note_place then note_place(thread, func, file) end
  end)
end

function handlers.dropped(model, event_type)
  local threads, end_handover = model.roster.threads, model.ledger.end_handover
  perf.on(event_type, { "tid", "time" }, function(tid, time)
    local thread = threads[tid]
    if thread and thread.state == "handover" then end_handover(thread, time) end
  end)
end

---@param model perf.gil.Model
---@param event_type table
---@param role string
function calls.follow(model, event_type, role)
  model.hits_per_hold = model.hits_per_hold + 1 -- cheaper than counting them
  handlers[role](model, event_type)
end

---Beside the probes in libc, which decide, these can still name functions and show that the GIL is switched off.
---@param model perf.gil.Model
---@param event_type table
---@param role string
function calls.assist(model, event_type, role)
  local roster, on_place = model.roster, model.listener.place
  local read_place = role == "take" and on_place and event_type.fields.func and model.place_reader(event_type)
  perf.on(event_type, places.after(event_type, "tid"), function(tid, func, file)
    local thread = roster.threads[tid] or roster:enter()
    local process = thread.process
    process.hits = process.hits + 1
    if role == "taken" and thread.state == "outside" and model.ledger.lost == 0 then
      -- Three in a row, because a new GIL is only recognized at its first release.
      thread.empty_takes = thread.holds == thread.holds_at_take and thread.empty_takes + 1 or 1
      thread.holds_at_take = thread.holds
      if thread.empty_takes == 3 then roster:note_free_threaded(process.pid) end
    end
    local place = read_place and read_place(func, file)
    if on_place and place then on_place(thread, place) end
  end)
end

return calls
