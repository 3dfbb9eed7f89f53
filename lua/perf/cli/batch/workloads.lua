-- Sorts a batch's recordings into workloads, each in time order, and lines up each figure through them.
local findings = require "perf.cli.batch.findings"
local json = require "perf.json"
local lists = require "perf.runtime.lists"
local natural_key = require "perf.report.natural_key"
local tables = require "perf.report.table"

---@class perf.Point One recording's value of a figure
---@field result perf.BatchResult
---@field position integer In its workload
---@field value number
---@field parts? perf.Parts
---@field doubt? string Why it may be wrong

---@class perf.Series
---@field script? string
---@field key string
---@field title string
---@field better? "lower"|"higher"
---@field points perf.Point[]

---@class perf.Workload
---@field results perf.BatchResult[]
---@field order "time"|"name"
---@field series perf.Series[]
---@field findings perf.Finding[]

local workloads = {}

-- So many recordings with one command, or from one host, are a workload of their own.
local LEAST_REPEATS = 3
local MOST_RECORDINGS = 400

---@param results perf.BatchResult[]
---@param key_of fun(facts: perf.Source): string?
---@return perf.BatchResult[][]
local function grouped(results, key_of)
  return lists.grouped(results, function(result) return key_of(result.facts) or "" end)
end

---Splits each group into those that repeat a key, and the rest.
---@param groups perf.BatchResult[][]
---@param key_of fun(facts: perf.Source): string?
---@return perf.BatchResult[][]
local function refined(groups, key_of)
  local finer = {}
  for _, group in ipairs(groups) do
    local rest = {}
    for _, same in ipairs(grouped(group, key_of)) do
      if same[LEAST_REPEATS] then table.insert(finer, same) else lists.append(rest, same) end
    end
    finer[#finer + 1] = rest[1] and rest or nil
  end
  return finer
end

local function events_of(facts)
  return (facts.events:gsub("[^, ]+", function(name) return tables.measures { measures = name } end))
end

-- A date, a version, a commit or a process ID in the command does not make another workload.
local function kind_of(facts)
  return events_of(facts) .. "\n" .. (facts.command or ""):gsub("%x*%d%x*", "0")
end

-- Commands that differ only in their numbers are told apart if each is repeated. A process's ID never counts.
local function command_of(facts)
  return facts.command and facts.command:gsub(" %([%d,]+%)$", "")
end

---A file that was cut has lost its command, so it joins the only workload with its events.
---@param results perf.BatchResult[]
---@return perf.BatchResult[][]
local function by_workload(results)
  local whole, cut, seen = {}, {}, {}
  for _, result in ipairs(results) do
    local id = result.facts.id
    if id and not seen[id] then table.insert(result.is_cut and not result.facts.command and cut or whole, result) end
    seen[id or ""] = true
  end
  local groups = refined(refined(grouped(whole, kind_of), command_of), function(facts) return facts.host end)
  for _, result in ipairs(cut) do
    local matches = {}
    for _, group in ipairs(groups) do
      matches[#matches + 1] = events_of(group[1].facts) == events_of(result.facts) and group or nil
    end
    if #matches == 1 then table.insert(matches[1], result) end
  end
  return groups
end

---A file's time is that of its recording only if it was not copied. Copies follow each other faster than they could
---have been recorded.
---@param results perf.BatchResult[] By their files' times
---@return boolean
local function were_copied(results)
  local too_soon = 0
  for i = 2, #results do
    local gap_ms = ((results[i].modified or 0) - (results[i - 1].modified or 0)) / 1e6
    if gap_ms <= (results[i].facts.duration_ms or 0) then too_soon = too_soon + 1 end
  end
  return too_soon * 3 >= #results - 1
end

---@param results perf.BatchResult[]
---@return "time"|"name"
local function put_in_order(results)
  local function sort_by(time_of)
    table.sort(results, function(a, b)
      if time_of(a) ~= time_of(b) then return time_of(a) < time_of(b) end
      return natural_key(a.path) .. "\0" .. a.path < natural_key(b.path) .. "\0" .. b.path
    end)
  end
  local clocks = 0
  for _, result in ipairs(results) do
    if result.facts.time and not result.facts.time_is_files then clocks = clocks + 1 end
  end
  sort_by(function(result) return clocks == #results and result.facts.time or result.modified or 0 end)
  if clocks == #results or not were_copied(results) then return "time" end
  sort_by(function() return 0 end)
  return "name"
end

---The first reason why an analysis's figures may be wrong.
---@param result perf.BatchResult
---@param analysis? perf.BatchAnalysis
---@return string?
function workloads.doubt(result, analysis)
  return result.warnings[1] or analysis and analysis.warnings[1]
end

---Several scripts may state the same figure, such as the CPU time. One whose rows explain it is kept.
---@param all perf.Series[]
---@return perf.Series[]
local function without_repeats(all)
  local kept, place_of = {}, {}
  for _, series in ipairs(all) do
    local values = { series.title }
    for i, point in ipairs(series.points) do values[i + 1] = ("%.6g"):format(point.value) end
    local identity = json.encode(values)
    local place = place_of[identity] or #kept + 1
    if series.points[2] and not (kept[place] and kept[place].points[1].parts) then
      kept[place], place_of[identity] = series, place
    end
  end
  return kept
end

---@param results perf.BatchResult[]
---@return perf.Series[]
local function series_of(results)
  local all, by_identity = {}, {}
  local function add(position, figure, analysis)
    local script, result = analysis and analysis.script, results[position]
    local identity = json.encode { script or "", figure.key, figure.measures or "" }
    if not by_identity[identity] then
      all[#all + 1] = { script = script, key = figure.key, title = figure.title, better = figure.better, points = {} }
      by_identity[identity] = all[#all]
    end
    local point = { result = result, position = position, value = figure.value, parts = figure.parts }
    point.doubt = workloads.doubt(result, analysis)
    if point.value then table.insert(by_identity[identity].points, point) end
  end
  for position, result in ipairs(results) do
    for _, analysis in ipairs(result.analyses) do
      for _, figure in ipairs(analysis.figures) do add(position, figure, analysis) end
    end
  end
  for position, result in ipairs(results) do
    add(position, { key = "duration_ms", title = "Duration", value = result.facts.duration_ms })
  end
  return without_repeats(all)
end

---@param results perf.BatchResult[]
---@return perf.Workload[] Those with two recordings or more, each with its latest few hundred
function workloads.of(results)
  local found = {}
  for _, group in ipairs(by_workload(results)) do
    if group[2] then
      local order = put_in_order(group)
      local latest = lists.copy(group, #group - MOST_RECORDINGS + 1)
      local workload = { results = latest, order = order, series = series_of(latest) }
      found[#found + 1], workload.findings = workload, findings.of(workload)
    end
  end
  return found
end

return workloads
