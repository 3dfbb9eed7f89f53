-- How far a recording can be believed: its irregular sequences, lost events and the cost of the probes themselves.
local quantity = require("perf.report.render.display").quantity
local silence = require "perf.gil.silence"

local trust = {}

-- What one probe hit adds to the program, at least and at most. Two hits in a thread cannot come closer together than
-- the cost of one, so the shortest gap measures it; but cold caches make the usual hit dearer than the cheapest.
local HIT_COST, USUAL_OVER_CHEAPEST, DEAREST_HIT = { 2000, 7000 }, 2, 50000
local LARGE_SHARE, LARGE_TIME = 0.15, 50e6

-- Those with a consequence are warned of. The others occur at the edges of any recording.
local SEQUENCES = {
  { "unpaired", "holds had no take_gil return",
    "a copy of take_gil has no return probe, so their starts are inferred from the previous release" },
  { "unseen_release", "holds had no release",
    "drop_gil is probably inlined where no probe sees it, so hold times are upper bounds" },
  { "unseen_acquisition", "releases had no acquisition", "their holds are upper bounds" },
  { "overlap", "holds overlapped another in their process",
    "it has several GILs or none, which these probes cannot tell apart, so the figures are unreliable" },
  { "unseen_request", "returns of take_gil had no entry", "those waits are missing" },
  { "repeated", "events repeated the one before", "two probes may share an address; each pair counts once" },
  { "nested_drop", "calls of drop_gil came from inside take_gil",
    "a daemon thread gave the GIL back at shutdown, which is harmless and counts as no hold" },
  { "abandoned_wait", "waits ended with their thread",
    "daemon threads end so when their process exits, and those waits are left out" },
  { "held_at_start", "holds began before the recording" },
  { "waiting_at_start", "waits began before the recording" },
  { "open_hold", "holds lasted until their thread or the recording ended" },
  { "open_wait", "waits lasted until the recording ended" },
}

local INCOMPLETE = { unpaired = true, unseen_release = true, unseen_acquisition = true, overlap = true }

---@param model perf.gil.Model
---@return { sequence: string, count: integer, meaning: string, consequence: string? }[]
function trust.rows(model)
  local rows = {}
  for _, sequence in ipairs(SEQUENCES) do
    local count = model.ledger.irregular[sequence[1]]
    if count then
      rows[#rows + 1] = { sequence = sequence[1], count = count, meaning = sequence[2], consequence = sequence[3] }
    end
  end
  if model.ledger.lost > 0 then
    rows[#rows + 1] = { sequence = "lost", count = model.ledger.lost, meaning = "events were lost" }
  end
  return rows
end

---The time that the probes added to a process, as a range.
---@param model perf.gil.Model
---@param process perf.gil.Process
---@return number? least nil without probes
---@return number? most
function trust.distortion(model, process)
  if not next(model.roles) then return nil end
  local hits, gap = process.hits, model.shortest_gap
  for _, gil in ipairs(process.gils) do hits = hits + gil.holds * model.hits_per_hold end
  if gap < DEAREST_HIT then return hits * gap, hits * gap * USUAL_OVER_CHEAPEST end
  return hits * HIT_COST[1], hits * HIT_COST[2]
end

local function distortion_warning(model)
  local worst, worst_share = nil, LARGE_SHARE
  for _, gil in ipairs(model:gils()) do
    local process = gil.process
    local least = trust.distortion(model, process) or 0
    local share = least / math.max((process.ended or model.now) - (process.born or 0), 1)
    if least > LARGE_TIME and share > worst_share then worst, worst_share = process, share end
  end
  if not worst then return nil end
  return ("%s (pid %d) takes the GIL so often that the probes cost at least %.0f%% of its time: without them it runs "
    .. "faster and contends less"):format(worst.comm, worst.pid, math.min(100 * worst_share, 100))
end

---@param process { comm: string, pid: integer? }
---@return string
function trust.name_of(process)
  return process.pid and ("%s (pid %d)"):format(process.comm, process.pid) or process.comm
end

-- Of each process that was measured, but not wholly.
local function add_process_warnings(warnings, model)
  local problems, told = {}, {}
  for _, problem in ipairs(model.problems) do problems[problem.pid] = problem.reason end
  for _, gil in ipairs(model:gils()) do
    local process = gil.process
    local name, silent_since = trust.name_of(process), silence.since(process, model.now)
    if silent_since and not told[process] then
      table.insert(warnings, ("the probes in %s went silent after %s while it kept running, so its figures are lower "
        .. "bounds: the kernel can lose the probes of a child process"):format(
        name, quantity(silent_since - model.roster.start, "ns")))
    elseif gil.has_gaps and not told[process] then
      table.insert(warnings, ("the recorder fell behind %s, so its figures are lower bounds"):format(name))
    elseif problems[process.pid] and not told[process] then
      table.insert(warnings, ("%s has no function names: %s"):format(name, problems[process.pid]))
    end
    told[process] = true
  end
end

---@param model perf.gil.Model
---@return string[]
function trust.warnings(model)
  local warnings, incomplete = {}, false
  if model.ledger.lost > 0 then -- which explains every irregular sequence
    warnings[1] = "events were lost, so the GIL's totals are lower bounds"
  else
    for _, row in ipairs(trust.rows(model)) do
      local where = row.sequence == "unpaired" and (" (at %#x)"):format(model.unpaired) or ""
      if row.consequence and next(model.roles) then
        table.insert(warnings, ("%s%s, %d in all: %s"):format(row.meaning, where, row.count, row.consequence))
      end
      incomplete = incomplete or INCOMPLETE[row.sequence]
    end
  end
  if incomplete and next(model.roles) then warnings[#warnings + 1] = "`perfscript record -s gil` misses nothing" end
  add_process_warnings(warnings, model)
  warnings[#warnings + 1] = distortion_warning(model)
  return warnings
end

return trust
