-- The costs of perf.gil.costs as profiles with times, so that a page can draw the flame graph of any range.
--
-- A cost whose interval is known is spread evenly over that. One that was worked out from samples, often long after
-- they were taken, is shared among the times of its place's samples. Either way the totals are those of the tables.
local memo = require "perf.models.memo"
local profile = require "perf.profile"

---@class perf.gil.OverTime
---@field profiles table<"hold"|"wait", perf.Profile> whole after `finish`
---@field package sampled table<"hold"|"wait", table<perf.gil.Place, perf.gil.SampledPlace>>
---@field package in_order table<"hold"|"wait", perf.gil.Place[]> by first sample, which is the same in every run
local OverTime = {}
OverTime.__index = OverTime

---@class perf.gil.SampledPlace
---@field owed number the cost that is yet to be shared
---@field times integer[] at which the samples' periods ended
---@field periods integer[]

local SHORTEST_PIECE, MOST_PIECES = 2000000, 1000

local function nearest(number) return math.floor(number + 0.5) end

local function spread(stacks, stack, ns, start, stop)
  local pieces, added = math.max(1, math.min((stop - start) // SHORTEST_PIECE, MOST_PIECES)), 0
  for piece = 1, pieces do
    local due = nearest(ns * piece / pieces)
    stacks:add("", stack, due - added, start + nearest((stop - start) * (piece - 0.5) / pieces))
    added = due
  end
end

---@param kind "hold"|"wait"
---@param place perf.gil.Place
---@param ns number
---@param start? integer nil if the cost was worked out from samples
---@param stop? integer
function OverTime:charge(kind, place, ns, start, stop)
  if start then return spread(self.profiles[kind], place.stack, ns, start, stop) end
  local sampled = self.sampled[kind][place.whole or place]
  sampled.owed = sampled.owed + ns
end

---@param kind "hold"|"wait"
---@param place perf.gil.Place
---@param period integer
---@param time integer
function OverTime:sample(kind, place, period, time)
  local sampled = self.sampled[kind][place.whole or place]
  if #sampled.times == 0 then table.insert(self.in_order[kind], place.whole or place) end
  table.insert(sampled.times, time)
  table.insert(sampled.periods, period)
end

---@param stacks perf.Profile
---@param stack perf.ProfileStack
---@param sampled perf.gil.SampledPlace
local function share_out(stacks, stack, sampled)
  local whole, passed, added = 0, 0, 0
  for _, period in ipairs(sampled.periods) do whole = whole + period end
  for i, period in ipairs(whole > 0 and sampled.periods or {}) do
    passed = passed + period
    local due = nearest(sampled.owed * passed / whole)
    if due > added then spread(stacks, stack, due - added, sampled.times[i] - period, sampled.times[i]) end
    added = due
  end
end

function OverTime:finish()
  for kind, places in pairs(self.in_order) do
    for _, place in ipairs(places) do share_out(self.profiles[kind], place.stack, self.sampled[kind][place]) end
  end
end

---@return perf.gil.OverTime
return function()
  local function new_sampled() return { owed = 0.0, times = {}, periods = {} } end
  return setmetatable({
    profiles = { hold = profile.new("ns", { timed = true }), wait = profile.new("ns", { timed = true }) },
    sampled = { hold = memo(new_sampled), wait = memo(new_sampled) },
    in_order = { hold = {}, wait = {} },
  }, OverTime)
end
