-- Made-up GIL events for the specs. Times are in milliseconds.
local support = require "support"
local testing = require "perf.testing"

local made = { PID = 100, TAKE = 0x1000, CLONE = 0x2000, DROP = 0x3000, COND = 0x7000 }

local function event(name, ms, tid, fields, more)
  local result = { name, time = math.floor((1000 + ms) * 1e6 + 0.5), pid = made.PID, tid = tid, fields = fields }
  for key, value in pairs(more or {}) do (key == "pid" and result or fields)[key] = value end
  return result
end

local function entry(name, address)
  return function(ms, tid, more) return event(name, ms, tid, { __probe_ip = address }, more) end
end

local function exit(name, address)
  return function(ms, tid, more) return event(name, ms, tid, { __probe_func = address, __probe_ret_ip = 1 }, more) end
end

local function on_cond(name, offset)
  return function(ms, tid, more)
    local result = event(name, ms, tid, { __probe_ip = 1, cond = made.COND }, more)
    result.fields.cond = result.fields.cond + offset
    return result
  end
end

-- The names are per4m's, with a return that `perf probe -f` has renamed.
made.take, made.taken = entry("python:take_gil", made.TAKE), exit("python:take_gil_1", made.TAKE)
made.drop, made.dropped = entry("python:drop_gil", made.DROP), exit("python:drop_gil__return", made.DROP)
made.take_clone = entry("python:take_gil", made.CLONE)
made.save_thread = entry("python:PyEval_SaveThread", 0x4000)

made.asks, made.stands_back = on_cond("libc:cond_timedwait", 0), on_cond("libc:cond_wait", 88)
made.acquires, made.releases = on_cond("libc:cond_signal", 88), on_cond("libc:cond_signal", 0)

function made.lost(ms) return event("lost", ms, made.PID, { count = 7 }) end

function made.switch(ms, tid, how)
  return event("switch", ms, tid, { out = how ~= "in", preempted = how == "preempted" })
end

function made.fork(ms, parent, tid)
  return event("fork", ms, parent, { pid = made.PID, tid = tid, ppid = made.PID, ptid = parent })
end

function made.exit(ms, tid, more)
  local pid = more and more.pid or made.PID
  return event("exit", ms, tid, { pid = pid, tid = tid }, more)
end

function made.write(events)
  return testing.write(support.scratch() .. "/perf.data", events)
end

-- gil.lua's report, with `thread` holding the rows by tid and `count` the irregular sequences by name.
function made.report(events, ...)
  local report = support.report("gil.lua", made.write(events), ...)
  report.thread, report.count = {}, {}
  for _, row in ipairs(report.threads) do report.thread[row.tid or "others"] = row end
  for _, row in ipairs(report.irregular) do report.count[row.sequence] = row.count end
  return report
end

function made.text(events, ...)
  return support.output("-s", "gil.lua", made.write(events), ...)
end

return made
