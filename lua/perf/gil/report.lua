-- The GIL's report: verdicts first, then the tables that bear them out.
local rows = require "perf.gil.rows"
local trust = require "perf.gil.trust"
local verdict = require "perf.gil.verdict"

local LONGEST_HOLDS = require("perf.gil").LONGEST_HOLDS
local VERDICTS = 5
local BULKY = { "json", "csv", "html" }
local TENTHS = "%.1f"

local function any(list, test)
  for _, row in ipairs(list) do
    if test(row) then return true end
  end
  return false
end

-- Returns a function that keeps the rows in which one of some keys names a selected thread, or a process with one.
local function selector(model)
  local chosen = { pid = {}, tid = {} }
  for _, row in ipairs(model.is_selected and rows.threads(model) or {}) do
    if row.tid and model.is_selected(row.pid, row.tid, row.comm) then
      chosen.pid[row.pid], chosen.tid[row.tid] = true, true
    end
  end
  return function(list, ...)
    if not model.is_selected then return list end
    local kept, keys = {}, { ... }
    for _, row in ipairs(list) do
      if any(keys, function(key) return chosen[key:sub(-3)][row[key]] end) then kept[#kept + 1] = row end
    end
    return kept
  end
end

local function all_unknown(list, key)
  return not any(list, function(row) return row[key] ~= nil end)
end

-- A column that is shown only if it has something to say.
local function optional(list, column)
  column.hidden = all_unknown(list, column[1])
  return column
end

local function accuracy(list)
  local exact = not any(list, function(row) return row.accuracy ~= "exact" end)
  return { "accuracy", title = "hold is", hidden = exact }
end

local function total(key, title, hidden)
  return { key, title = title, merge = "sum", format = key:find "_ms$" and TENTHS or nil, hidden = hidden }
end

local function longest(key, title, hidden)
  return { key, title = title, merge = "max", format = TENTHS, hidden = hidden }
end

local function add_verdicts(report, model, gils, holds, settings)
  local worst = table.move(gils, 1, #gils, 1, {})
  for i, row in ipairs(worst) do row.order, row.verdict = i, verdict.kind(row) end
  table.sort(worst, function(a, b)
    if a.contended_ms ~= b.contended_ms then return a.contended_ms > b.contended_ms end
    return a.order < b.order
  end)
  for i = 1, math.min(#worst, VERDICTS) do report:note(verdict.of_gil(worst[i])) end
  local stall = verdict.of_stall(holds)
  local convoy = verdict.of_convoy(model:threads(), settings.switch_interval)
  if stall then report:note(stall) end
  if convoy then report:note(convoy) end
end

local function add_gils(report, gils, top)
  local one_each = not any(gils, function(row) return row.of > 1 end)
  report:table {
    key = "gils", title = "GILs", rows = gils, sort = "contended_ms", limit = top, only = #gils < 2 and BULKY or nil,
    columns = {
      { "pid", merge = "key" }, { "comm", title = "process", merge = "key" },
      { "gil", merge = "key", hidden = one_each },
      { "address", hidden = true }, { "free_threaded", hidden = true }, { "switch_interval_ms", hidden = true },
      total("span_ms", "over"), total "holds",
      total("hold_ms", nil, true), total("wait_ms", nil, true), total("contended_ms", nil, true),
      { "held_pct", merge = { ratio = { "hold_ms", "span_ms" }, scale = 100 } },
      { "contended_pct", merge = { ratio = { "contended_ms", "span_ms" }, scale = 100 } },
      { "mean_waiters", merge = { ratio = { "wait_ms", "span_ms" } } },
      longest("longest_wait_ms", "max wait"),
      total("probe_cost_min_ms", nil, true), total("probe_cost_max_ms", nil, true),
      { "verdict" }, accuracy(gils),
    },
  }
end

local function add_threads(report, threads, top)
  local one_process = not any(threads, function(row) return row.pid ~= threads[1].pid end)
  local function percentile(key, title, p)
    return { key, title = title, format = "%.2f", merge = { percentile = p, of = "wait_times", scale = 1e-6 } }
  end
  report:table {
    key = "threads", title = "Threads", rows = threads, sort = "busy_ms", limit = 2 * top,
    columns = {
      { "pid", merge = "key", hidden = one_process }, { "tid", merge = "key" },
      { "comm", title = "thread", merge = "key" },
      total "holds", total "hold_ms", total "wait_ms", total("handover_ms", "hand-over"), total "other_ms",
      total("life_ms", nil, true), total("busy_ms", nil, true), total("waits", nil, true),
      { "wait_times", merge = "histogram" },
      percentile("wait_p50_ms", "wait p50", 50), percentile("wait_p99_ms", "p99", 99),
      { "longest_wait_ms", title = "max", merge = "max", format = "%.2f" }, longest("longest_hold_ms", nil, true),
      longest("longest_handover_ms", nil, true), accuracy(threads),
      optional(threads, { "func", title = "mostly in", merge = "first" }),
    },
  }
end

local function add_blame(report, functions, blocking, holds, top)
  report:table {
    key = "functions", title = "Python functions, by the waiting that they caused", rows = functions,
    sort = { "blocking_ms", "hold_ms" }, limit = top, only = not functions[1] and { "json" } or nil,
    columns = {
      { "func", title = "function", merge = "key" }, total "holds", total "hold_ms",
      total("blocking_ms", "others waited"), total("wait_ms", "itself waited"), { "file", merge = "key" },
    },
  }
  report:table {
    key = "blocking", title = "Who blocked whom", rows = blocking, sort = "wait_ms", limit = top,
    only = not blocking[1] and { "json" } or nil,
    columns = {
      { "holder_tid", title = "tid", merge = "key" }, { "holder", merge = "key" },
      { "waiter_tid", title = "tid", merge = "key" }, { "waiter", merge = "key" }, total "wait_ms",
    },
  }
  report:table {
    key = "longest_holds", title = "Longest holds", rows = holds, sort = "duration_ms", limit = top,
    keep = LONGEST_HOLDS,
    columns = {
      { "time_ns", hidden = true }, { "at_ms", format = TENTHS }, { "pid", hidden = true }, { "tid" },
      { "comm", title = "thread" }, { "duration_ms", title = "hold", format = TENTHS }, accuracy(holds),
      { "waiters" }, { "blocking_ms", title = "others waited", format = TENTHS },
      optional(holds, { "off_cpu_pct", title = "off CPU" }), { "preempted_pct", hidden = true },
      optional(holds, { "func", title = "function" }), { "file", hidden = true },
    },
  }
end

local function add_flame_graph(report, costs, kind, title)
  local profile
  for place, cost in pairs(costs) do
    if place.stack and cost[kind] > 0 then
      profile = profile or require("perf.profile").new "ns"
      profile:add("", place.stack, cost[kind])
    end
  end
  if not profile then return end
  require("perf.flamegraph").report(report, profile, { key = kind .. "_stacks", title = title, own_svg = true })
end

local function add_irregular(report, model)
  local sequences = trust.rows(model)
  report:table {
    key = "irregular", title = "Irregular sequences", rows = sequences, only = sequences[1] and BULKY or { "json" },
    columns = { { "sequence", merge = "key", hidden = true }, total "count", { "meaning", merge = "first" } },
  }
end

---@class perf.gil.ReportSettings
---@field top integer the length of the lists
---@field switch_interval number in nanoseconds, where the probes do not give it
---@field timeline perf.Timeline?

---@param report perf.Report
---@param model perf.gil.Model
---@param costs table<perf.gil.Place, perf.gil.Cost>
---@param settings perf.gil.ReportSettings
return function(report, model, costs, settings)
  local selected = selector(model)
  local gils, holds = selected(rows.gils(model), "pid"), selected(rows.longest_holds(model), "tid")
  local blocking = selected(rows.blocking(model), "waiter_tid", "holder_tid")
  add_verdicts(report, model, gils, holds, settings)
  if not gils[1] then
    report:note(model.free_threaded and "The GIL is off in this free-threaded build: no thread took it."
      or "No thread took or released a GIL. Either no Python ran, or it was idle, or one thread computed unopposed.")
  end
  if settings.timeline then settings.timeline:report(report) end
  add_gils(report, gils, settings.top)
  add_threads(report, selected(rows.threads(model), "tid"), settings.top)
  add_blame(report, rows.functions(costs), blocking, holds, settings.top)
  add_flame_graph(report, costs, "hold", "Where the GIL was held")
  add_flame_graph(report, costs, "wait", "Where threads waited for it")
  add_irregular(report, model)
  if gils[1] then report:note(verdict.of_probe_cost(gils)) end
  for _, warning in ipairs(trust.warnings(model)) do report:warn(warning) end
end
