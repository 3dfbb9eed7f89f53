-- Loads scripts, and takes them through a recording.
local core = require "perf.core"
local interests = require "perf.runtime.interests"
local routes = require "perf.runtime.routes"
local running = require "perf.runtime.running"
local top_level = require "perf.runtime.top_level"

local run = { start = top_level.start, load = top_level.load, wanted_events = interests.wanted_events }

---@class perf.RunSettings
---@field args? string[] the script's words
---@field format? string
---@field output? file*
---@field output_path? string|fun(): string?
---@field input? string what `perf.open()` opens
---@field session? table<string, any> the options of `perf.open`
---@field live? boolean
---@field isolate? boolean leave the script's error in `context.error`
---@field source? string the code, if it is not to be read from the path
---@field started? perf.Context from `run.start`: go on with this run of the script
---@field prepare_input? fun(context: perf.Context): string? makes the input when it is first needed, and gives its path
---@field filtering? fun(): fun(e: perf.Event) the plugin's side of `perf.filter`

---What a script declares, for a caller that will not run it.
---@param name string
---@return perf.Declaration
function run.declaration(name)
  local context = run.start(name)
  context:finish()
  return context.declaration
end

---A script that only pulls from sessions of its own needs no input.
---@param context perf.Context
---@return boolean
function run.needs_input(context)
  for _, listener in ipairs(context.listeners) do
    if not listener.is_ours then return true end
  end
  return interests.perf_handlers(context)[1] ~= nil or context.live
end

---@param session perf.Session
---@param all perf.Context[]
function run.begin(session, all)
  for _, context in ipairs(all) do context.session, context.peers = session, all end
  for _, context in ipairs(all) do
    if interests.perf_handlers(context)[1] then
      context:call(require("perf.runtime.compat").install, context, session)
    end
    context:announce("begin", session)
    if not context.error then interests.warn_if_unmet(context, session) end
    if context.stopped then context:stop() end
  end
end

---@param session perf.Session
---@param all perf.Context[]
function run.dispatch(session, all)
  if #all == 1 then return all[1]:call(core.dispatch.run, session, routes.router(all)) end
  local outer = running.context
  local ok, problem = pcall(core.dispatch.run, session, routes.router(all))
  running.context = outer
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
  local input = context:input()
  if run.needs_input(context) then
    local session <close> = require("perf.runtime.session").open(input, context.settings.session)
    run.drive(session, { context })
  end
  context:finish()
  return context:report()
end

return run
