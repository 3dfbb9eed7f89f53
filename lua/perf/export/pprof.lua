-- Gathers the samples of the script's recording, and writes them as pprof's profile.proto.
local core = require "perf.core"
local perf = require "perf"
local profile = require "perf.profile"

local pprof = {}

---@class perf.Pprof
---@field package profile perf.Profile each group is an index of `threads`
---@field package threads { comm: string, pid: string?, tid: string? }[]
local Pprof = {}
Pprof.__index = Pprof

---@param options perf.ProfileOptions
---@return perf.Pprof
function pprof.attach(options)
  local threads = {}
  local function number_of_thread(comm, pid, tid)
    table.insert(threads, { comm = comm, pid = pid and tostring(pid), tid = tid and tostring(tid) })
    return tostring(#threads)
  end
  local stacks = profile.attach(options, { group = number_of_thread, detail = "address" })
  return setmetatable({ profile = stacks, threads = threads }, Pprof)
end

---Each sample has a count and a weight.
---@param out file*
---@param session perf.Session
function Pprof:write(out, session)
  if core.system.terminal(out) then perf.fail "a pprof profile is not text: name a file with -o" end
  local span, clock, stacks = session:counts(), session.header.clock, self.profile
  local started_ns = span.first_time and clock and clock.wall_ns + span.first_time - clock.clock_ns
  local duration_ns = span.first_time and span.last_time - span.first_time
  local unit = stacks.unit == "ns" and "nanoseconds" or "count"
  stacks.tally:write_pprof(out, stacks.event or "events", unit, started_ns, duration_ns, self.threads)
end

return pprof
