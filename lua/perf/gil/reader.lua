-- Reads the events of perfscript's own reader of Python processes: see engine/python/events.h.
local perf = require "perf"
local places = require "perf.gil.places"

local reader = {}

local MAX_PROBLEMS = 1000

---@class perf.gil.Problem
---@field pid integer
---@field comm string
---@field reason string
---@field may_be_python boolean

local function on(session, name, keys, handler)
  if session:find("python:" .. name) then perf.on("python:" .. name, keys, handler) end
end

local function follow_processes(model, session)
  local roster = model.roster
  on(session, "process", { "tid", "time", "f.minor", "f.free_threaded", "f.is_python", "f.problem" },
    function(pid, time, minor, free_threaded, is_python, problem)
      model.now = math.max(model.now, time)
      if problem == "" then
        local process = (roster.threads[pid] or roster:enter()).process
        process.version = minor > 0 and "3." .. minor or nil
        process.free_threaded, process.is_announced = free_threaded == 1, true
      elseif #model.problems < MAX_PROBLEMS then
        local comm = assert(perf.event()).comm
        table.insert(model.problems, { pid = pid, comm = comm, reason = problem, may_be_python = is_python == 1 })
      end
    end)
  on(session, "thread", { "tid", "f.name" }, function(tid, name)
    local thread = roster.threads[tid] or roster:enter()
    thread.name = name
  end)
end

local function follow_gils(model, session)
  local roster = model.roster
  on(session, "gil_begin", { "tid", "time", "f.gil", "f.interval_ns", "f.sampled" },
    function(pid, time, address, interval, sampled)
      local process = (roster.threads[pid] or roster:enter()).process
      local is_new = not process.by_address[address]
      local gil = roster:gil(process, address, time)
      if is_new then gil.first, gil.released = time, time end
      gil.interval, gil.is_sampled, gil.is_announced = interval, sampled == 1, true
    end)
  on(session, "gil_end", { "pid", "time", "f.gil", "f.exited" }, function(pid, time, address, exited)
    local process = roster.processes[pid]
    local gil = process and process.by_address[address]
    model.now = math.max(model.now, time)
    if not gil then return end
    model.ledger.close_gil(gil, time, exited == 1)
    roster:end_gil(gil, time)
  end)
  on(session, "gil_lost", { "pid", "time", "f.gil" }, function(pid, time, address)
    local gil = roster.processes[pid] and roster.processes[pid].by_address[address]
    if not gil then return end
    local last_seen = math.min(gil.holder and gil.holder.since or gil.released, time)
    while gil.waiting > 0 do model.ledger.forget(gil.waiters[gil.waiting], time) end
    if gil.holder then model.ledger.forget(gil.holder, time) end
    gil.has_gaps, model.has_gaps = true, true
    if model.listener.lost then model.listener.lost(last_seen, time) end
  end)
end

local function follow_intervals(model, session)
  local roster, ledger, on_place = model.roster, model.ledger, model.listener.place
  local threads = roster.threads

  -- Calls `act` with the thread, the GIL, the time and one more field.
  local function on_edge(name, field, act)
    on(session, name, { "tid", "time", "f.gil", field }, function(tid, time, address, value)
      local thread = threads[tid] or roster:enter()
      act(thread, thread.process.by_address[address] or roster:gil(thread.process, address, time), time, value)
    end)
  end

  on_edge("gil_wait", "f.yielded_ns", function(thread, gil, time, yielded)
    if yielded > 0 then ledger.add_yield(thread, time - yielded, time) end
    ledger.ask(thread, gil, time)
    thread.contended = true
  end)
  on_edge("gil_take", "f.yielded_ns", function(thread, gil, time, yielded)
    if yielded > 0 then ledger.add_yield(thread, time - yielded, time) end
    ledger.acquire(thread, gil, time, "exact")
  end)
  on_edge("gil_wait_end", "f.hold_ns", function(thread, gil, time, hold)
    if thread.state == "waiting" and thread.gil == gil then ledger.end_wait_with_summed_hold(thread, time, hold) end
  end)
  on_edge("gil_drop", nil, function(thread, gil, time)
    if gil.holder ~= thread then return end -- its start was lost
    local seen = gil.seen
    ledger.release(thread, time, "outside")
    if on_place and seen and seen.place then on_place(thread, seen.place) end
  end)
  on_edge("gil_brief", "fields", ledger.add_sums)
end

local function follow_stacks(model, session)
  local roster, listener, read = model.roster, model.listener, places.python_reader()
  local holder_keys = { "tid", "time", "period", "callchain", "fields" }
  on(session, "gil_holder", holder_keys, function(tid, time, period, callchain, fields)
    local thread, place, native = roster.threads[tid] or roster:enter(), read(callchain)
    model.now, thread.last_seen_in = math.max(model.now, time), place
    if listener.holder_sample then listener.holder_sample(place, period, time) end
    if thread.state == "holding" then
      local seen, seen_blocking = model.ledger.see(thread.gil, place, period)
      seen:scrutinize(time, period, native, fields)
      if seen_blocking then seen_blocking:scrutinize(time, period, native, fields) end
    elseif listener.sample then
      listener.sample(thread, "hold", place, period, time)
    end
  end)
  on(session, "gil_waiter", { "tid", "time", "period", "callchain" }, function(tid, time, period, callchain)
    local thread, place = roster.threads[tid] or roster:enter(), read(callchain)
    thread.last_seen_in = place
    if listener.sample then listener.sample(thread, "wait", place, period, time) end
  end)
end

---@param model perf.gil.Model
---@param session perf.Session
function reader.follow(model, session)
  follow_processes(model, session)
  follow_gils(model, session)
  follow_intervals(model, session)
  if model.listener.place or model.listener.sample then follow_stacks(model, session) end
end

return reader
