local perf = require "perf"
local memo = require "perf.models.memo"

local NAMES = { cycles = "cycles", ["cpu-cycles"] = "cycles", instructions = "instructions" }

-- Which of the two an event counts, and the cycles that it goes with: "instructions:u" with "cycles:u".
local roles = memo(function(name)
  for before, word, after in name:gmatch "()([%w_-]+)()" do
    local event = name:sub(1, before - 1) .. "cycles" .. name:sub(after)
    if NAMES[word] then return { counter = NAMES[word], event = event } end
  end
  return {}
end)

local function applies(session)
  local found = {}
  for _, type in ipairs(session.events) do found[not type.has.ip and roles[type.name].counter or "other"] = true end
  return found.cycles and found.instructions
end

perf.script {
  summary = "Cycles per instruction in each interval of a count",
  events = { "cycles", "instructions" },
  record = { counting = true },
  applies = applies,
}

local totals = memo(function() return { value = 0, enabled = 0, running = 0 } end) -- by counter, CPU and thread
local rows, open_rows, open_by_place = {}, {}, {} -- the latter two of the interval that has not ended

local function known(id) return id and id >= 0 and id or nil end

perf.on("begin", function(session)
  if not applies(session) then perf.fail "needs the output of: perf stat record -e cycles,instructions" end
end)

perf.on("stat", function(e, f)
  local role = roles[e.type.name]
  if not role.counter then return end
  local last = totals[("%d %s %s"):format(e.type.index, f.cpu, f.thread)]
  local value, enabled, running = f.value - last.value, f.enabled - last.enabled, f.running - last.running
  last.value, last.enabled, last.running = f.value, f.enabled, f.running
  -- A counter that shared the hardware ran for part of the time, or not at all.
  if running < enabled then value = running > 0 and math.floor(value * (enabled / running) + 0.5) or nil end
  local place = ("%s %s %s"):format(role.event, f.cpu, f.thread)
  if not open_by_place[place] then
    open_by_place[place] = { event = role.event, cpu = known(f.cpu), tid = known(f.thread) }
    table.insert(open_rows, open_by_place[place])
  end
  open_by_place[place][role.counter] = value
end)

perf.on("stat_round", function(_, f)
  for _, row in ipairs(open_rows) do row.time_s, rows[#rows + 1] = f.time / 1e9, row end
  open_rows, open_by_place = {}, {}
end)

perf.on("report", function(report)
  report:table {
    key = "intervals", title = "Cycles per instruction", rows = rows,
    columns = {
      { "time_s", merge = "key" }, { "cpu", merge = "key" }, { "tid", merge = "key" }, { "event", merge = "key" },
      { "cycles", merge = "sum" }, { "instructions", merge = "sum" },
      { "cpi", merge = { ratio = { "cycles", "instructions" } } },
    },
  }
  report:headline { table = "intervals", column = "cpi", title = "Cycles per instruction", better = "lower" }
end)
