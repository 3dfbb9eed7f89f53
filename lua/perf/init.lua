-- The API that scripts use. docs/lua.md is its reference.
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local running = require "perf.runtime.running"

---@class perf
local perf = { version = core.version }

local NO_SCRIPT = "no script is running: use perfscript -s SCRIPT, or perf.run(script, file)"

---@return perf.Context
local function caller()
  return running.context or error(NO_SCRIPT, 3)
end

---For what depends on the command line.
---@param context perf.Context
---@return perf.Context
local function configured(context)
  context:await_settings()
  return context
end

---@param holds any
---@param message string
local function expect(holds, message)
  if not holds then error(message, 3) end
end

---Calls `handler` for an event name or glob, "sample", a kind of record, "begin", "end" or "report".
---@param what string|perf.EventType
---@param handler fun(e: perf.Event, f: table<string, any>)
---@param form? "positional" call it with the arguments that perf gives a SYSTEM__EVENT handler
---@overload fun(what: "begin"|"end", handler: fun(session: perf.Session))
---@overload fun(what: "report", handler: fun(report: perf.Report))
---@overload fun(what: string|perf.EventType, keys: string[], handler: function|perf.Aggregate)
function perf.on(what, handler, form)
  local keys = type(handler) == "table" and { table.unpack(handler) } or nil
  if keys then handler, form = form --[[@as function]], nil end
  expect(not keys or keys[1] and pcall(table.concat, keys), "perf.on: the keys must be strings, and one at least")
  expect(type(what) == "string" or type(what) == "table" and what.matches, "perf.on: an event's name comes first")
  expect(type(handler) == "function" or keys and type(handler) == "table" and handler.add,
    "perf.on: the handler must be a function")
  local is_positional = form == "positional" and require("perf.runtime.interests").is_pattern(what)
  expect(not form or is_positional, "perf.on: unknown form")
  caller():listen(what, handler, form, keys)
end

---Calls `handler` when a call returns. Calls are paired within each thread, through recursion.
---@param entry string the event with which a call begins
---@param exit string that with which it returns, unless the name of the entry tells
---@param handler fun(entry: perf.Event, exit: perf.Event, ns: integer)
---@overload fun(entry: string, handler: fun(entry: perf.Event, exit: perf.Event, ns: integer))
function perf.on_call(entry, exit, handler)
  local calls, given_exit = require "perf.runtime.calls", handler and exit or nil
  handler = handler or exit --[[@as function]]
  expect(type(entry) == "string" and type(given_exit or "") == "string", "perf.on_call: the events' names come first")
  expect(type(handler) == "function", "perf.on_call: the handler must be a function")
  expect(given_exit or calls.return_of(entry), "perf.on_call: name the event with which " .. entry .. " returns")
  calls.listen(caller(), entry, given_exit, handler)
end

---The event that is being handled, for a handler that lists its keys and now and then needs more.
---@return perf.Event?
function perf.event()
  local session = caller().session
  return session and core.dispatch.current_event(session)
end

---Shows perf script's text for just the samples of which `test` holds. In the plugin, perf itself prints them.
---@param test fun(e: perf.Event, f: table<string, any>): any
function perf.filter(test)
  expect(type(test) == "function", "perf.filter: the test must be a function")
  local context = configured(caller())
  local keep = context.settings.filtering and context.settings.filtering()
    or function(e) context.output:write(tostring(e), "\n") end
  context:listen("sample", function(e, f)
    if test(e, f) then keep(e) end
  end)
end

---Ends the run after this event. The "end" and "report" handlers still run.
function perf.stop()
  caller():stop()
end

---Calls `action` every so many seconds of wall-clock time, also while the input is silent.
---@param seconds number
---@param action function
---@return perf.Timer
function perf.every(seconds, action)
  expect(type(seconds) == "number" and seconds > 0, "perf.every: the period must be a positive number of seconds")
  expect(type(action) == "function", "perf.every: the action must be a function")
  return caller():every(seconds, action)
end

---@param text string
function perf.warn(text)
  caller():warn(tostring(text))
end

---Ends the script with this message, no traceback, and exit status 1.
---@param text string
function perf.fail(text)
  failure.raise(tostring(text))
end

---@return perf.Context
function perf.context()
  return configured(caller())
end

---Declares the script, and returns the values of its options.
---@param declaration perf.Declaration
---@return table<string, any>
function perf.script(declaration)
  expect(type(declaration) == "table", "perf.script: a table is expected")
  return caller():declare(declaration)
end

---@param path? string the command line's input if not given
---@param options? table<string, any> the command line's by default, where the path is
---@return perf.Session
function perf.open(path, options)
  expect(path == nil or type(path) == "string", "perf.open: the path must be a string")
  local context = running.context
  if not context then return require("perf.runtime.session").open(path or "perf.data", options) end
  local settings = configured(context).settings
  local is_input = path == nil or path == settings.input
  return context:open(is_input and context:input() or path --[[@as string]],
    options or is_input and settings.session or nil)
end

---Runs a script on a recording.
---@param script string a path, or the name of a shipped script
---@param file? string
---@param settings? perf.RunSettings
---@return perf.Report
function perf.run(script, file, settings)
  if running.context then running.context:await_settings() end
  local run, own = require "perf.runtime.run", { input = file or "perf.data" }
  for key, value in pairs(settings or {}) do own[key] = value end
  return run.complete(run.load(script, own))
end

---@param name string
---@param preset? "count"|"sum"|"stats"
---@return fun(key: string|perf.AggregateSettings, ...: string): perf.Aggregate
local function aggregate_maker(name, preset)
  return function(key, ...)
    local settings = type(key) == "table" and key or { key, ... }
    local made, result = pcall(require("perf.runtime.aggregate").new, caller(), settings, preset)
    expect(made, ("perf.%s: %s"):format(name, result))
    return result
  end
end

---Counts by keys: `add(keys...)`.
perf.count = aggregate_maker("count", "count")

---Sums by keys: `add(keys..., value)`.
perf.sum = aggregate_maker("sum", "sum")

---Distributions by keys: `add(keys..., value)`.
perf.stats = aggregate_maker("stats", "stats")

---Columns of the script's choice by keys: `add(keys..., values...)`.
perf.aggregate = aggregate_maker "aggregate"

---@type fun(): perf.Histogram
perf.histogram = core.histograms.new

return setmetatable(perf, {
  __index = function(_, key)
    local names = {}
    for name in pairs(perf) do names[#names + 1] = name end
    require("perf.runtime.strict").no_such_key("perf", key, names, 2)
  end,
})
