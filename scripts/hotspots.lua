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
    { "--top", argument = "N", type = "integer", default = 30, help = "show this many rows" },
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
local stacks = profile.attach {
  event = options.event,
  count = options.count,
  group = options.group,
  detail = options.by == "line" and "address" or "function",
}

local function place_of(frame)
  local place = ""
  for _, key in ipairs(keys) do place = place .. "\0" .. (frame[OF_FRAME[key]] or "") end
  return place
end

perf.on("report", function(report)
  local rows = stacks:totals(place_of)
  local unit = ({ ns = "ms", samples = "samples" })[stacks.unit] or "events"
  local self, total = "self_" .. unit, "total_" .. unit
  for _, row in ipairs(rows) do
    for _, key in ipairs(keys) do row[key] = row.frame[OF_FRAME[key]] end
    row[self], row[total] = row.self, row.total
    if unit == "ms" then row[self], row[total] = row.self / 1e6, row.total / 1e6 end
  end

  local columns = {
    { "self_pct", merge = { share = self } },
    { self, merge = "sum" },
    { "total_pct", merge = { share = total, of = self } },
    { total, merge = "sum" },
  }
  if options.group ~= "none" then table.insert(columns, { "group", title = options.group, merge = "key" }) end
  for _, key in ipairs(keys) do table.insert(columns, { key, merge = "key" }) end
  report:table {
    key = "hotspots",
    title = stacks.event and "Hot spots of " .. stacks.event,
    measures = stacks:measures(),
    columns = columns,
    rows = rows,
    sort = options.sort == "self" and { self, total } or { total, self },
    limit = options.top,
  }
end)
