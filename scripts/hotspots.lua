local perf = require "perf"
local profile = require "perf.profile"

local options = perf.script {
  summary = "Show self and total time by function, binary or source line",
  options = profile.options {
    group = "none",
    {
      "--by",
      argument = "WHAT",
      choices = { "function", "binary", "line" },
      default = "function",
      help = "what a row stands for",
    },
    { "--sort", argument = "COLUMN", choices = { "self", "total" }, default = "self", help = "what to rank by" },
    { "--top", argument = "N", type = "integer", default = 30, minimum = 0, help = "show this many rows" },
  },
  events = { "cpu-clock" },
  record = profile.record,
  applies = profile.applies,
}

local KEYS = {
  ["function"] = { "function", "binary" },
  binary = { "binary" },
  line = { "file", "line", "function", "binary" },
}
local OF_FRAME = { ["function"] = "name", binary = "dso", file = "file", line = "line" }
local keys = KEYS[options.by]
local stacks = profile.attach(options, { detail = options.by == "line" and "address" or "function" })

local function place_of(frame)
  local place = ""
  for _, key in ipairs(keys) do place = place .. "\0" .. (frame[OF_FRAME[key]] or "") end
  return place
end

perf.on("report", function(report)
  local rows = stacks:totals(place_of)
  local unit, divisor = stacks:shown_unit()
  local self, total = "self_" .. unit, "total_" .. unit
  for _, row in ipairs(rows) do
    for _, key in ipairs(keys) do row[key] = row.frame[OF_FRAME[key]] end
    row[self], row[total] = row.self, row.total
    if divisor then row[self], row[total] = row.self / divisor, row.total / divisor end
  end

  local columns = {
    { "self_pct", merge = { share = self } },
    { self, merge = "sum" },
    { "total_pct", merge = { share = total, of = self } },
    { total, merge = "sum" },
  }
  if options.group ~= "none" then
    table.insert(columns, { "group", title = options.group, merge = "key", task = stacks:task() })
  end
  for _, key in ipairs(keys) do table.insert(columns, { key, merge = "key", binary = key == "binary" }) end
  report:table {
    key = "hotspots",
    title = stacks.event and "Hot spots of " .. stacks.event,
    measures = stacks:measures(),
    columns = columns,
    rows = rows,
    sort = options.sort == "self" and { self, total } or { total, self },
    limit = options.top,
  }
  report:headline { table = "hotspots", column = self, title = stacks:headline().title, better = "lower" }
end)
