-- Finds where a series of measurements changes its level by more than its own noise.
--
-- Every value starts as a run of its own, and the two neighbouring runs that differ least are joined until each
-- border that is left passes Student's t-test against the scatter within the runs. So one step cannot hide another.

---@class perf.Run Values that lie around one level
---@field first integer
---@field last integer
---@field count integer
---@field mean number

local steps = {}

-- With fewer values in the runs than this beside their means, nothing is known of the noise.
local LEAST_FREEDOM = 2
-- With so many, Student's t is as good as normal.
local KNOWN_NOISE_FREEDOM = 100
local LONGEST_OUTLIER = 2

---The chance that Student's t is at least this far from 0. Abramowitz and Stegun, 26.7.3 and 26.7.4.
---@param t number
---@param freedom integer
---@return number
function steps.chance(t, freedom)
  local angle, is_odd = math.atan(math.abs(t) / math.sqrt(freedom)), freedom % 2 == 1
  local cosine, sum = math.cos(angle), 0
  local term = is_odd and cosine or 1
  for power = is_odd and 1 or 0, freedom - 2, 2 do
    sum, term = sum + term, term * cosine ^ 2 * (power + 1) / (power + 2)
  end
  return 1 - (is_odd and 2 / math.pi * (angle + math.sin(angle) * sum) or math.sin(angle) * sum)
end

---What joining two runs adds to the sum of squared distances from the means.
---@param a perf.Run
---@param b perf.Run
---@return number
local function cost_of_joining(a, b)
  return (a.mean - b.mean) ^ 2 * a.count * b.count / (a.count + b.count)
end

---@param runs perf.Run[]
---@return integer left
---@return number cost
local function weakest_border(runs)
  local weakest, least = 1, math.huge
  for i = 1, #runs - 1 do
    local cost = cost_of_joining(runs[i], runs[i + 1])
    if cost < least then weakest, least = i, cost end
  end
  return weakest, least
end

---@class perf.Noise
---@field least number The least standard deviation to assume, however alike the values are
---@field least_step number A smaller one is of no interest, however sure
---@field false_alarms number The share of steady series in which a step may be found

---The border to remove next, or nil if all are real.
---@param runs perf.Run[]
---@param count integer Of the values
---@param squares number The sum of their squared distances from their runs' means
---@param noise perf.Noise
---@return integer? left
local function false_border(runs, count, squares, noise)
  local weakest, cost = weakest_border(runs)
  local freedom = count - #runs
  if freedom < math.max(LEAST_FREEDOM, count // 2) then return weakest end
  if cost == 0 then return weakest end
  local by_scatter = steps.chance(math.sqrt(cost * freedom / squares), freedom)
  local chance = math.max(by_scatter, steps.chance(math.sqrt(cost) / noise.least, KNOWN_NOISE_FREEDOM))
  -- Each border was chosen among all, and with more of them the scatter that is left looks smaller than it is.
  if chance * count ^ math.min(#runs - 1, 2) >= noise.false_alarms then return weakest end
  for i = 1, #runs - 1 do
    if math.abs(runs[i].mean - runs[i + 1].mean) < noise.least_step then return i end
  end
end

---@param values number[]
---@param outliers table<integer, true>
---@param noise perf.Noise
---@return perf.Run[]
local function join_runs(values, outliers, noise)
  local runs, squares = {}, 0
  for at, value in ipairs(values) do
    runs[#runs + 1] = not outliers[at] and { first = at, last = at, count = 1, mean = value } or nil
  end
  local count = #runs
  while runs[2] do
    local left = false_border(runs, count, squares, noise)
    if not left then break end
    local a, b = runs[left], table.remove(runs, left + 1)
    squares = squares + cost_of_joining(a, b)
    a.mean = (a.mean * a.count + b.mean * b.count) / (a.count + b.count)
    a.last, a.count = b.last, a.count + b.count
  end
  return runs
end

---A value or two off their neighbours' level are outliers, and no step. The latest may be the start of one, unless
---the series has had such outliers before. The first is often slow for reasons of its own.
---@param runs perf.Run[]
---@param i integer
---@param wildest number How far off the outliers have been
---@return boolean
local function is_outlying(runs, i, wildest)
  local before, run, after = runs[i - 1], runs[i], runs[i + 1]
  if not before then return run.count == 1 end
  if run.count > LONGEST_OUTLIER then return false end
  if not after then return math.abs(run.mean - before.mean) < 2 * wildest end
  return run.count == 1 or (run.mean > before.mean) == (run.mean > after.mean)
end

---@param values number[]
---@param noise perf.Noise
---@return perf.Run[] runs In order. A steady series has one.
---@return table<integer, true> outliers By position
function steps.find(values, noise)
  local outliers, wildest = {}, 0
  while true do
    local runs, has_found = join_runs(values, outliers, noise), false
    for i, run in ipairs(runs[2] and runs or {}) do
      if is_outlying(runs, i, wildest) then
        for at = run.first, run.last do outliers[at], has_found = true, true end
        wildest = math.max(wildest, runs[i - 1] and math.abs(run.mean - runs[i - 1].mean) or 0)
      end
    end
    if not has_found then return runs, outliers end
  end
end

return steps
