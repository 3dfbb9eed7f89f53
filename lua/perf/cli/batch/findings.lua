-- Says what changed in a workload: where a figure, or a row behind one, stepped by more than its noise.
local headlines = require "perf.report.headlines"
local lists = require "perf.runtime.lists"
local steps = require "perf.cli.batch.steps"

---@class perf.Level A stretch over which a figure is steady
---@field points perf.Point[]
---@field value number Their median
---@field step? perf.Change From the level before

---@class perf.Change
---@field name string A figure's title, or a row's name
---@field key string For the unit
---@field before number
---@field after number
---@field series perf.Series
---@field verdict? "better"|"worse"

---@class perf.Finding All that changed with one recording
---@field workload perf.Workload
---@field last_before perf.Point
---@field first_after perf.Point
---@field figures perf.Change[]
---@field rows perf.Change[] Those that explain it, the largest change first
---@field verdict? "better"|"worse"
---@field page? string The site's file that compares the two recordings
---@field has_flame_graph? boolean

---@class perf.Series
---@field levels perf.Level[] Set by `findings.of`
---@field outliers table<perf.Point, true>

local findings = {}

local FALSE_ALARMS = 0.002
-- A machine's speed drifts by several percent for many runs on end, which no test can tell from a step.
local LEAST_RATIO, LEAST_POINTS = 0.1, 5 -- the least step of a figure, and of a percentage
local LEAST_ROW_RATIO, LEAST_ROW_SHARE = 1.25, 0.02 -- that of a row, and as a share of its table's total
local NEARBY = 5 -- recordings
local MOST_ROWS, MOST_FINDINGS = 5, 20

---@param points perf.Point[]
---@param value_of fun(point: perf.Point): number
---@return number
local function median(points, value_of)
  local values = {}
  for i, point in ipairs(points) do values[i] = value_of(point) end
  table.sort(values)
  return (values[(#values + 1) // 2] + values[#values // 2 + 1]) / 2
end

local function value_of_figure(point)
  return point.value
end

---@param points perf.Point[]
---@param scaled fun(point: perf.Point): number Values on a scale on which their noise is even
---@param noise perf.Noise
---@return perf.Point[][] stretches
---@return table<perf.Point, true> outliers
local function split(points, scaled, noise)
  local values, stretches, outliers = {}, {}, {}
  for i, point in ipairs(points) do values[i] = scaled(point) end
  local runs, is_outlier = steps.find(values, noise)
  for at in pairs(is_outlier) do outliers[points[at]] = true end
  for i, run in ipairs(runs) do
    stretches[i] = {}
    for at = run.first, run.last do stretches[i][#stretches[i] + 1] = not is_outlier[at] and points[at] or nil end
  end
  return stretches, outliers
end

---Noise grows with a figure, so its ratios are tested, unless it is a percentage or is ever 0. A count is never surer
---than to within one.
---@param series perf.Series
---@param points perf.Point[]
---@return fun(point: perf.Point): number scaled
---@return perf.Noise
local function scale_of(series, points)
  local least, most, is_count = math.huge, 0, true
  for _, point in ipairs(points) do
    least, most = math.min(least, point.value), math.max(most, math.abs(point.value))
    is_count = is_count and math.type(point.value) == "integer"
  end
  local is_percentage = series.key:find "_pct$"
  local is_logarithmic = least > 0 and not is_percentage
  local step = is_percentage and LEAST_POINTS or is_logarithmic and math.log(1 + LEAST_RATIO) or LEAST_RATIO * most
  local one = is_count and (is_logarithmic and 1 / least or 1) or 0
  local noise = { least = math.max(step / 20, one, 1e-9), least_step = step, false_alarms = FALSE_ALARMS }
  return is_logarithmic and function(point) return math.log(point.value) end or value_of_figure, noise
end

---@param name string
---@return fun(point: perf.Point): number
local function value_of_row(name)
  return function(point) return point.parts.values[name] or point.parts.others end
end

---@param points perf.Point[]
---@return string[] names in a fixed order
local function row_names(points)
  local is_name = {}
  for _, point in ipairs(points) do
    for name in pairs(point.parts.values) do is_name[name] = true end
  end
  return lists.sorted_keys(is_name)
end

---@param series perf.Series
---@param name string
---@param before perf.Point[]
---@param after perf.Point[]
---@return perf.Change
local function row_change(series, name, before, after)
  local value_of = value_of_row(name)
  local change = { name = name, key = after[1].parts.key, series = series }
  change.before, change.after = median(before, value_of), median(after, value_of)
  change.verdict = headlines.verdict(series.better, change.after - change.before)
  return change
end

---@param change perf.Change
---@return number
local function size_of(change)
  return math.abs(change.after - change.before)
end

---@param points perf.Point[]
---@return boolean
local function have_parts(points)
  for _, point in ipairs(points) do
    if not point.parts then return false end
  end
  return points[1] ~= nil
end

---The rows that changed most between two levels of a figure.
---@param series perf.Series
---@param before perf.Point[]
---@param after perf.Point[]
---@return perf.Change[]
local function explanation(series, before, after)
  local both, changes, largest = lists.append(lists.copy(before), after), {}, 0
  for i, name in ipairs(have_parts(both) and row_names(both) or {}) do
    changes[i] = row_change(series, name, before, after)
    largest = math.max(largest, size_of(changes[i]))
  end
  local kept = {}
  for _, change in ipairs(changes) do
    kept[#kept + 1] = largest > 0 and size_of(change) >= largest / 5 and change or nil
  end
  return kept
end

---Some rows have another name in every run. This is the largest of those that came once and did not stay.
---@param points perf.Point[]
---@return number
local function largest_passing_row(points)
  local largest = 0
  for i = 2, #points - 1 do
    for name, value in pairs(points[i].parts.values) do
      if not (points[i - 1].parts.values[name] or points[i + 1].parts.values[name]) then
        largest = math.max(largest, value)
      end
    end
  end
  return largest
end

---A row may step while its table's total hides that, or makes up for it. Sampling alone makes a row's noise the
---square root of its samples, so that is the scale on which rows are tested.
---@param series perf.Series
---@param points perf.Point[]
---@param found fun(change: perf.Change, before: perf.Point[], after: perf.Point[])
local function each_row_step(series, points, found)
  local total = have_parts(points) and median(points, function(point) return point.parts.total or 0 end) or 0
  if total <= 0 then return end
  local one_sample = total / math.max(median(points, function(point) return point.result.facts.samples end), 1)
  local names = {}
  for _, name in ipairs(row_names(points)) do
    local least, most, value_of = math.huge, 0, value_of_row(name)
    for _, point in ipairs(points) do
      least, most = math.min(least, value_of(point)), math.max(most, value_of(point))
    end
    names[#names + 1] = least >= 0 and most - least >= total * LEAST_ROW_SHARE and name or nil
  end
  local noise = { least = 0.5, least_step = 0, false_alarms = FALSE_ALARMS / math.max(#names, 1) }
  for _, name in ipairs(names) do
    local value_of = value_of_row(name)
    local stretches = split(points, function(point) return math.sqrt(value_of(point) / one_sample) end, noise)
    for i = 2, #stretches do
      local change = row_change(series, name, stretches[i - 1], stretches[i])
      local is_large = math.max(change.before, change.after) >= math.min(change.before, change.after) * LEAST_ROW_RATIO
      local least_size = math.max(total * LEAST_ROW_SHARE, stretches[i][2] and 0 or 2 * largest_passing_row(points))
      if is_large and size_of(change) >= least_size then found(change, stretches[i - 1], stretches[i]) end
    end
  end
end

---Keeps each row once, and of each figure's rows the few that changed most.
---@param rows perf.Change[]
---@return perf.Change[]
local function main_rows(rows)
  local place_of, kept, seen = {}, {}, {}
  for i, change in ipairs(rows) do place_of[change.series] = place_of[change.series] or i end
  table.sort(rows, function(a, b)
    if a.series ~= b.series then return place_of[a.series] < place_of[b.series] end
    if size_of(a) ~= size_of(b) then return size_of(a) > size_of(b) end
    return a.name < b.name
  end)
  for _, change in ipairs(rows) do
    local identity, count = change.name .. "\0" .. change.key, seen[change.series] or 0
    if not seen[identity] and count < MOST_ROWS then
      kept[#kept + 1], seen[identity], seen[change.series] = change, true, count + 1
    end
  end
  return kept
end

---@param finding perf.Finding
---@return "better"|"worse"|nil
local function verdict_of(finding)
  local verdict
  for _, change in ipairs(finding.figures[1] and finding.figures or { finding.rows[1] }) do
    verdict = verdict ~= "worse" and change.verdict or verdict
  end
  return verdict
end

---Noise can put a figure's step a few recordings off. The row that causes it has a sharper one.
---@param before perf.Point[]
---@param after perf.Point[]
---@param position integer Where a row steps
local function move_border(before, after, position)
  if math.abs(after[1].position - position) > NEARBY then return end
  while after[2] and after[1].position < position do table.insert(before, table.remove(after, 1)) end
  while before[2] and before[#before].position >= position do table.insert(after, 1, table.remove(before)) end
end

---@param series perf.Series
---@param stretches perf.Point[][]
---@param row_steps table<string, integer[]> By a row's name, the positions at which it steps
---@param moved table<integer, integer> Where other figures' steps went; one that has no rows goes with them
local function sharpen(series, stretches, row_steps, moved)
  for i = 2, #stretches do
    local cause = main_rows(explanation(series, stretches[i - 1], stretches[i]))[1]
    local positions = cause and row_steps[cause.name] or {}
    local from = stretches[i][1].position
    local to = #positions == 1 and positions[1] or not cause and moved[from]
    if to then move_border(stretches[i - 1], stretches[i], to) end
    moved[from] = moved[from] or to or nil
  end
end

---Gives a series its levels. A recording that was cut short takes no part: all its totals are too low.
---@param series perf.Series
---@param finding_between fun(before: perf.Point[], after: perf.Point[]): perf.Finding
---@param moved table<integer, integer>
local function examine(series, finding_between, moved)
  local points = {}
  for _, point in ipairs(series.points) do points[#points + 1] = not point.result.is_cut and point or nil end
  local stretches, outliers = split(points, scale_of(series, points))
  local row_steps = {}
  each_row_step(series, points, function(change, before, after)
    table.insert(finding_between(before, after).rows, change)
    row_steps[change.name] = { after[1].position, table.unpack(row_steps[change.name] or {}) }
  end)
  sharpen(series, stretches, row_steps, moved)
  series.levels, series.outliers = {}, outliers
  for i, stretch in ipairs(stretches) do
    local before, after = series.levels[i - 1], { points = stretch, value = median(stretch, value_of_figure) }
    series.levels[i] = after
    if before then
      local finding, rows = finding_between(before.points, stretch), explanation(series, before.points, stretch)
      local change = { name = series.title, key = series.key, before = before.value, after = after.value }
      change.series, change.verdict = series, headlines.verdict(series.better, after.value - before.value)
      after.step = change
      table.insert(finding.figures, change)
      lists.append(finding.rows, rows)
    end
  end
end

---@param workload perf.Workload
---@return perf.Finding[] The latest first
function findings.of(workload)
  local all, at_position, moved = {}, {}, {}
  local function finding_between(before, after)
    local finding = at_position[after[1].position]
    if finding then return finding end
    finding = { workload = workload, last_before = before[#before], first_after = after[1], figures = {}, rows = {} }
    all[#all + 1], at_position[after[1].position] = finding, finding
    return finding
  end
  for _, series in ipairs(workload.series) do examine(series, finding_between, moved) end
  for _, finding in ipairs(all) do
    finding.rows = main_rows(finding.rows)
    finding.verdict = verdict_of(finding)
  end
  table.sort(all, function(a, b) return a.first_after.position > b.first_after.position end)
  return lists.copy(all, 1, MOST_FINDINGS)
end

---@param changes perf.Change[]
local function changes_as_data(changes)
  local list = {}
  for i, change in ipairs(changes) do
    list[i] = { script = change.series.script, name = change.name, key = change.key, verdict = change.verdict }
    list[i].before, list[i].after = change.before, change.after
  end
  return list
end

---For index.json.
---@param workloads perf.Workload[]
---@return table[]
function findings.as_data(workloads)
  local list = {}
  for _, workload in ipairs(workloads) do
    for _, finding in ipairs(workload.findings) do
      list[#list + 1] = {
        recording = finding.first_after.result.path,
        base = finding.last_before.result.path,
        verdict = finding.verdict,
        figures = changes_as_data(finding.figures),
        rows = changes_as_data(finding.rows),
        page = finding.page,
      }
    end
  end
  return list
end

return findings
