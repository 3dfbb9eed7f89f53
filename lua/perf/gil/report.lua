-- The GIL's report: verdicts first, then the tables that bear them out.
local columns = require "perf.gil.columns"
local flamegraph = require "perf.flamegraph"
local lists = require "perf.runtime.lists"
local profile = require "perf.profile"
local rows = require "perf.gil.rows"
local trust = require "perf.gil.trust"
local verdict = require "perf.gil.verdict"

local any, optional, accuracy, TENTHS = columns.any, columns.optional, columns.accuracy, columns.TENTHS
local VERDICTS, HOLDS_KEPT = 5, 100
local BULKY = { "json", "csv", "html" }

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

local function total(key, title, hidden)
  return { key, title = title, merge = "sum", format = key:find "_ms$" and TENTHS or nil, hidden = hidden }
end

local function longest(key, title, hidden)
  return { key, title = title, merge = "max", format = TENTHS, hidden = hidden }
end

local function add_verdicts(report, model, gils, stalls)
  local worst, stall_count, stall_ms = lists.copy(gils), 0, model.ledger.stall / 1e6
  for i, row in ipairs(worst) do
    row.order, row.verdict, stall_count = i, verdict.kind(row, stall_ms), stall_count + row.stalls
  end
  table.sort(worst, function(a, b)
    if a.contended_ms ~= b.contended_ms then return a.contended_ms > b.contended_ms end
    if a.hold_ms ~= b.hold_ms then return a.hold_ms > b.hold_ms end
    return a.order < b.order
  end)
  for i = 1, math.min(#worst, VERDICTS) do report:note(verdict.of_gil(worst[i])) end
  if stalls[1] then
    report:note(verdict.of_stall(stalls, stall_count, stall_ms), { time_ns = stalls[1].time_ns, tid = stalls[1].tid })
  end
  local convoy = verdict.of_convoy(model)
  if convoy then report:note(convoy) end
end

local function add_unmeasured(report, model, unmeasured, gils)
  if not gils[1] and model.free_threaded then
    report:note "The GIL is off in this free-threaded build: no thread took it."
  elseif not gils[1] then
    report:unmeasured(next(model.roles) and "no GIL was measured: no Python ran, or it never released its GIL"
      or unmeasured[1] and "no GIL was measured" or "no GIL was measured: no Python ran")
  elseif any(unmeasured, function(row) return row.may_be_python end) then
    report:warn "some processes could not be measured, and no verdict covers them"
  end
  report:table {
    key = "unmeasured", title = "Not measured", rows = unmeasured, only = not unmeasured[1] and { "json" } or nil,
    columns = { { "pid", merge = "key" }, { "comm", title = "process", merge = "key" }, { "reason", merge = "first" } },
  }
end

local function add_gils(report, gils, top)
  local one_each = not any(gils, function(row) return row.of > 1 end)
  report:table {
    key = "gils", title = "GILs", rows = gils, sort = "contended_ms", limit = top, only = #gils < 2 and BULKY or nil,
    columns = {
      { "pid", merge = "key" }, { "comm", title = "process", merge = "key" },
      { "gil", merge = "key", hidden = one_each },
      { "address", hidden = true }, { "python", hidden = true },
      { "free_threaded", hidden = true }, { "switch_interval_ms", hidden = true },
      total("span_ms", "over"), optional(gils, total "holds"),
      total("hold_ms", nil, true), total("wait_ms", nil, true), total("contended_ms", nil, true),
      { "held_pct", merge = { ratio = { "hold_ms", "span_ms" }, scale = 100 } },
      { "contended_pct", merge = { ratio = { "contended_ms", "span_ms" }, scale = 100 } },
      { "mean_waiters", merge = { ratio = { "wait_ms", "span_ms" } } },
      longest("longest_wait_ms", "max wait"), total "stalls",
      total("probe_cost_min_ms", nil, true), total("probe_cost_max_ms", nil, true),
      { "verdict" }, accuracy(gils),
    },
  }
end

local function add_threads(report, threads, top)
  local one_process = not any(threads, function(row) return row.pid ~= threads[1].pid end)
  local has_counts = any(threads, function(row) return row.holds end)
  local function percentile(key, title, p)
    local merge = { percentile = p, of = "wait_times", scale = 1e-6 }
    return { key, title = title, format = "%.2f", merge = merge, hidden = not has_counts }
  end
  report:table {
    key = "threads", title = "Threads", rows = threads, sort = "busy_ms", limit = 2 * top,
    only = not threads[1] and { "json" } or nil,
    columns = {
      { "pid", merge = "key", hidden = one_process }, { "tid", merge = "key" },
      { "comm", merge = "key", hidden = true }, { "name", merge = "first", hidden = true },
      { "label", title = "thread", merge = "first" },
      optional(threads, total "holds"), total "hold_ms", total "wait_ms",
      total("handover_ms", "hand-over"), total "other_ms",
      total("life_ms", nil, true), total("busy_ms", nil, true), total("waits", nil, true),
      { "wait_times", merge = "histogram" },
      percentile("wait_p50_ms", "wait p50", 50), percentile("wait_p99_ms", "p99", 99),
      { "longest_wait_ms", title = has_counts and "max" or "max wait", merge = "max", format = "%.2f" },
      longest("longest_hold_ms", nil, true), longest("longest_handover_ms", nil, true), accuracy(threads),
      optional(threads, { "func", title = "mostly in", merge = "first" }),
    },
  }
end

local function ranked_holds(model, ranking)
  local holds = {}
  for i, row in ipairs(ranking.rows) do holds[i] = row.hold end
  return rows.holds(model, holds)
end

local function add_holds(report, holds, stalls, top)
  report:table {
    key = "stalls", title = "Stalls", rows = stalls, sort = "contended_ms", limit = top, keep = HOLDS_KEPT,
    only = not stalls[1] and { "json" } or nil, columns = columns.of_holds(stalls, true),
  }
  report:table {
    key = "longest_holds", title = "Longest holds", rows = holds, sort = "duration_ms", limit = top, keep = HOLDS_KEPT,
    only = (stalls[1] or not holds[1]) and BULKY or nil, columns = columns.of_holds(holds, false),
  }
end

local function add_blame(report, functions, blocking, top)
  report:table {
    key = "functions", title = "Python functions, by the waiting that they caused", rows = functions,
    sort = { "blocking_ms", "hold_ms" }, limit = top, only = not functions[1] and { "json" } or nil,
    columns = {
      { "func", title = "function", merge = "key" }, optional(functions, total "holds"), total "hold_ms",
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
end

local function profile_of(costs, kind)
  local stacks = profile.new "ns"
  for place, cost in pairs(costs) do
    if cost[kind] >= 1 then stacks:add("", place.stack, math.floor(cost[kind] + 0.5)) end
  end
  return stacks
end

local function add_flame_graph(report, costs, settings, kind, title)
  local stacks = settings.profiles and settings.profiles[kind] or profile_of(costs, kind)
  if next(costs) then flamegraph.report(report, stacks, { key = kind .. "_stacks", title = title, own_svg = true }) end
end

local function add_headlines(report)
  local explain = { table = "functions", column = "blocking_ms" }
  report:headline { table = "gils", column = "contended_pct", from = "first", better = "lower", explain = explain }
  report:headline { table = "gils", column = "stalls", better = "lower", explain = explain }
  report:headline {
    table = "gils", column = "longest_wait_ms", from = "max", title = "longest wait", better = "lower",
    explain = explain,
  }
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
---@field timeline perf.Timeline?
---@field profiles table<"hold"|"wait", perf.Profile>? the costs over time, for a page

---@param report perf.Report
---@param model perf.gil.Model
---@param costs table<perf.gil.Place, perf.gil.Cost>
---@param settings perf.gil.ReportSettings
return function(report, model, costs, settings)
  local selected, ledger, top = selector(model), model.ledger, settings.top
  local gils, stalls = selected(rows.gils(model), "pid"), selected(ranked_holds(model, ledger.stalls), "tid")
  add_verdicts(report, model, gils, stalls)
  add_unmeasured(report, model, rows.unmeasured(model), gils)
  if settings.timeline then
    settings.timeline.origin = model.roster.start
    settings.timeline:report(report)
  end
  add_gils(report, gils, top)
  add_threads(report, selected(rows.threads(model), "tid"), top)
  add_holds(report, selected(ranked_holds(model, ledger.longest), "tid"), stalls, top)
  add_blame(report, rows.functions(model, costs), selected(rows.blocking(model), "waiter_tid", "holder_tid"), top)
  add_flame_graph(report, costs, settings, "hold", "Where the GIL was held")
  add_flame_graph(report, costs, settings, "wait", "Where threads waited for it")
  add_irregular(report, model)
  add_headlines(report)
  if gils[1] and next(model.roles) then report:note(verdict.of_probe_cost(gils, model.shortest_gap)) end
  for _, warning in ipairs(trust.warnings(model)) do report:warn(warning) end
end
