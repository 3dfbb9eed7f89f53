-- Loads scripts, and takes them through a recording.
local contexts = require "perf.runtime.context"
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local routes = require "perf.runtime.routes"
local script = require "perf.runtime.script"

local run = {}

---@class perf.RunSettings
---@field args? string[] the script's words
---@field format? string
---@field output? file*
---@field output_path? string
---@field input? string what `perf.open()` opens
---@field session? table<string, any> the options of `perf.open`
---@field live? boolean
---@field isolate? boolean leave the script's error in `context.error`
---@field source? string the code, if it is not to be read from the path
---@field declare_only? boolean
---@field filtering? fun(): fun(e: perf.Event) the plugin's side of `perf.filter`

-- Thrown by `perf.script` when only the declaration is wanted.
local DECLARED = failure.new "declared"

---@param context perf.Context
---@param declaration perf.Declaration
---@return table<string, any>
function run.declare(context, declaration)
  context.declaration = declaration
  if context.settings.declare_only then error(DECLARED) end
  context.format = context.settings.format or declaration.default_format or "text"
  local groups = { { options = declaration.options or {} } }
  context.options = require("perf.runtime.arguments").parse(groups, context.settings.args or {})
  return context.options
end

---A script's `os.exit` ends the script, not the process, so that its output is finished or removed.
---@param code? boolean|integer
local function exit_script(code)
  local status = math.tointeger(code) or (code == false and 1 or 0)
  error(failure.new("the script exited with status " .. status, status))
end

---Each script has its own globals, and prints to its own output.
---@param context perf.Context
local function new_globals(context)
  local globals = {}
  for name, value in pairs(_G) do globals[name] = value end
  globals._G = globals
  globals.arg = { [0] = context.path, table.unpack(context.settings.args or {}) }
  globals.print = core.system.print_to(context.output)
  globals.os = setmetatable({ exit = exit_script }, { __index = os })
  if context.output ~= io.output() then
    globals.io = setmetatable({ write = function(...) return context.output:write(...) end }, { __index = io })
  end
  -- The helpers of perf's own scripting are there for a script that asks.
  return setmetatable(globals, {
    __index = function(_, name)
      globals[name] = require("perf.runtime.compat").helpers[name]
      return rawget(globals, name)
    end,
  })
end

---Lets `require` find the modules that lie beside a script, and load them afresh for the next one.
---@param path string
local function modules_beside(path)
  local folder, outer_path = path:match "^(.*)/" or ".", package.path
  local known = {}
  for name in pairs(package.loaded) do known[name] = true end
  package.path = ("%s;%s/?.lua;%s/?/init.lua"):format(outer_path, folder, folder)
  return setmetatable({}, {
    __close = function()
      package.path = outer_path
      for name in pairs(package.loaded) do
        if not known[name] and not package.searchpath(name, outer_path .. ";" .. package.cpath) then
          package.loaded[name] = nil
        end
      end
    end,
  })
end

---Runs a script's top level, which registers its handlers.
---@param name string a path, or the name of a shipped script
---@param settings? perf.RunSettings
---@return perf.Context
function run.load(name, settings)
  settings = settings or {}
  local path = settings.source and name or script.find(name)
  local context = contexts.new(path, settings)
  context.globals = new_globals(context)
  context:call(function()
    local chunk = failure.check(load(settings.source or script.source(path), "@" .. path, "t", context.globals))
    local _ <close> = modules_beside(path)
    return chunk(table.unpack(context.globals.arg))
  end)
  if context.error == DECLARED then context.error = nil end
  if context.error or settings.declare_only then context:finish() end
  context:check()
  return context
end

local PERF_HANDLERS = {
  trace_begin = true, trace_end = true, trace_unhandled = true, process_event = true, context_switch = true,
  throttle = true, unthrottle = true,
}

---@param context perf.Context
---@return boolean
local function has_perf_handlers(context)
  for name, value in pairs(context.globals) do
    if type(value) == "function" and (PERF_HANDLERS[name] or tostring(name):find "%w__%w") then return true end
  end
  return false
end

---A script that only pulls from sessions of its own needs no input.
---@param context perf.Context
---@return boolean
function run.needs_input(context)
  return context.listeners[1] ~= nil or has_perf_handlers(context) or context.settings.live == true
end

---The events without which a script has nothing to say: those that it declares, else all that it listens to.
---@param context perf.Context
---@return string[]
local function needed_events(context)
  if context.declaration.events then return context.declaration.applies == nil and context.declaration.events or {} end
  local patterns = {}
  for _, listener in ipairs(context.listeners) do
    local what = listener.what
    if type(what) ~= "string" or core.dispatch.record_kinds[what] then return {} end
    if routes.is_pattern(what) then patterns[#patterns + 1] = what end
  end
  return patterns
end

---@param context perf.Context
---@param session perf.Session
local function warn_if_unheard(context, session)
  local patterns, names = needed_events(context), {}
  for _, pattern in ipairs(patterns) do
    if session:find(pattern) then return end
  end
  for i, event_type in ipairs(session.events) do names[math.min(i, 9)] = i < 9 and event_type.name or "more" end
  if patterns[1] then
    context:warn(("no event matches %s; the recording has %s"):format(
      table.concat(patterns, " or "), table.concat(names, ", ")))
  end
end

---@param session perf.Session
---@param all perf.Context[]
function run.begin(session, all)
  for _, context in ipairs(all) do context.session, context.peers = session, all end
  for _, context in ipairs(all) do
    if has_perf_handlers(context) then context:call(require("perf.runtime.compat").install, context, session) end
    context:announce("begin", session)
    if not context.error then warn_if_unheard(context, session) end
    if context.stopped then context:stop() end
  end
end

---@param session perf.Session
---@param all perf.Context[]
function run.dispatch(session, all)
  if #all == 1 then return all[1]:call(core.dispatch.run, session, routes.router(all)) end
  local outer = contexts.current
  local ok, problem = pcall(core.dispatch.run, session, routes.router(all))
  contexts.current = outer
  for _, context in ipairs(ok and {} or all) do context:call(error, problem) end
end

---@param session perf.Session
---@param all perf.Context[]
function run.finish(session, all)
  for _, context in ipairs(all) do context:cancel_timers() end
  for _, context in ipairs(all) do
    context:announce("end", session)
    context:finish()
  end
  for _, context in ipairs(all) do context:check() end
end

---One pass over a session, for any number of scripts.
---@param session perf.Session
---@param all perf.Context[]
function run.drive(session, all)
  run.begin(session, all)
  run.dispatch(session, all)
  run.finish(session, all)
end

---Takes a loaded script through the input of its settings.
---@param context perf.Context
---@return perf.Report
function run.complete(context)
  local _ <close> = setmetatable({}, { __close = function() context:finish() end })
  if run.needs_input(context) then
    local session <close> = require("perf.runtime.session").open(context.settings.input, context.settings.session)
    run.drive(session, { context })
  end
  context:finish()
  return context:report()
end

return run
