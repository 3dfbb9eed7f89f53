-- What was seen of a GIL's holder while one hold lasted, and what that adds up to.

local UNKNOWN = -1

-- A native function is the cause if it has this share of the samples that have any address.
local NATIVE_SHARE = 0.25

-- In one call into C the holder advances only at the two ends. A holder that was preempted seems to stand still too.
local ADVANCES, ADVANCING_SHARE = 3, 0.1

-- The longest that the kernel's count of a running thread's time stays behind, at the usual 250 ticks a second.
local TICK = 4000000

-- A holder was seen to stay in one call if that was so at this many looks, spread over this share of the hold.
local LOOKS_IN_ONE_CALL, WATCHED_SHARE = 3, 0.25

---@class perf.gil.Evidence
---@field places table<perf.gil.Place, integer> the weight of each
---@field order perf.gil.Place[] as they were first seen
---@field weight integer of them all
---@field place perf.gil.Place? the heaviest that has a function
---@field latest perf.gil.Place?
---@field private compared integer the samples that say whether it had advanced to another instruction
---@field private advances integer
---@field private examined integer the weight of the samples that say whether a collection was on
---@field private collecting integer
---@field private watched integer the weight of those that say whether the thread slept
---@field private asleep integer
---@field private timed integer the time for which the scheduler's counts are known
---@field private running integer
---@field private queued integer
---@field private latest_time integer?
---@field private natives table<string|false, integer> false for an address without a name
local Evidence = {}
Evidence.__index = Evidence

---@param place perf.gil.Place
---@param weight integer
function Evidence:add(place, weight)
  local places = self.places
  if not places[place] then table.insert(self.order, place) end
  places[place], self.weight, self.latest = (places[place] or 0) + weight, self.weight + weight, place
  if place.func and places[place] > (places[self.place] or 0) then self.place = place end
end

---Adds the rest of a python:gil_holder sample.
---@param time integer
---@param weight integer
---@param native string|false|nil
---@param f table the sample's fields
function Evidence:scrutinize(time, weight, native, f)
  local collecting, asleep, queued = f.collecting, f.asleep, f.queued_ns
  if f.advanced ~= UNKNOWN then self.compared, self.advances = self.compared + 1, self.advances + f.advanced end
  if collecting ~= UNKNOWN then
    self.examined, self.collecting = self.examined + weight, self.collecting + collecting * weight
  end
  if asleep ~= UNKNOWN then self.watched, self.asleep = self.watched + weight, self.asleep + asleep * weight end
  if queued ~= UNKNOWN and self.latest_time then
    self.timed = self.timed + time - self.latest_time
    self.running, self.queued = self.running + f.running_ns, self.queued + queued
  end
  self.latest_time = time
  if native ~= nil then self.natives[native] = (self.natives[native] or 0) + weight end
end

---Whether the holder was running Python code, and not stuck in one call.
---@return boolean
function Evidence:ran_bytecode()
  return self.advances >= math.max(ADVANCES, ADVANCING_SHARE * self.compared)
end

---Whether it was seen to stay in one call, for much of a hold of this length.
---@param duration integer
---@return boolean
function Evidence:stayed_in_one_call(duration)
  return self.compared - self.advances >= LOOKS_IN_ONE_CALL and self.examined >= WATCHED_SHARE * duration
    and not self:ran_bytecode()
end

---"gc", or the native function in which the hold was mostly seen.
---@return string?
function Evidence:cause()
  if self.collecting > self.examined / 2 then return "gc" end
  if self:ran_bytecode() then return nil end
  local best, most, all = nil, 0, 0
  for name, weight in pairs(self.natives) do
    all = all + weight
    if name and (weight > most or weight == most and name < best) then best, most = name, weight end
  end
  local is_bytecode = best and best:find "^_PyEval_EvalFrame"
  return most >= NATIVE_SHARE * all and not is_bytecode and best or nil
end

---The shares of the time that the holder was off the CPU, and that it was waiting for one.
---@return number? off_cpu
---@return number? preempted
function Evidence:off_cpu()
  if self.watched == 0 or self.timed == 0 then return nil end
  local asleep = self.asleep / self.watched
  -- A wait for a CPU is counted only once it ends, but it shows at once as time that was not spent running.
  local not_running = 1 - asleep - (self.running + TICK) / self.timed
  local preempted = math.min(math.max(self.queued / self.timed, not_running), 1 - asleep)
  return asleep + preempted, preempted
end

---@return perf.gil.Evidence
return function()
  return setmetatable({
    places = {}, order = {}, natives = {}, weight = 0,
    compared = 0, advances = 0, examined = 0, collecting = 0, watched = 0, asleep = 0,
    timed = 0, running = 0, queued = 0,
  }, Evidence)
end
