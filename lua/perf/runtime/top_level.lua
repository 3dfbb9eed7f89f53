-- Runs a script's top level, once, in up to two parts.
--
-- A script's declaration says which options the command line may have, and the command line says where the script's
-- input and output are. So the top level starts in a coroutine with no settings, and pauses at `perf.script`, or at
-- whatever needs them first. It goes on when the command line has been read.
local contexts = require "perf.runtime.context"
local failure = require "perf.runtime.failure"
local globals = require "perf.runtime.globals"
local running = require "perf.runtime.running"
local script = require "perf.runtime.script"

local top_level = {}

---Until the result is closed, `require` also finds the modules that lie beside a script. Each run of the script has
---its own, which no other run sees, even while this one is paused.
---@param context perf.Context
local function modules_beside(context)
  local folder, outer_path = context.path:match "^(.*)/" or ".", package.path
  local known = {}
  for name in pairs(package.loaded) do known[name] = true end
  for name, module in pairs(context.modules) do package.loaded[name] = module end
  package.path = ("%s;%s/?.lua;%s/?/init.lua"):format(outer_path, folder, folder)
  return setmetatable({}, {
    __close = function()
      package.path = outer_path
      for name, module in pairs(package.loaded) do
        if not known[name] and not package.searchpath(name, outer_path .. ";" .. package.cpath) then
          context.modules[name], package.loaded[name] = module, nil
        end
      end
    end,
  })
end

---@param context perf.Context
local function execute(context)
  context:call(function()
    local source = context.settings.source or script.source(context.path)
    context.chunk = failure.check(load(source, "@" .. context.path, "t", context.globals))
    return context.chunk(table.unpack(context.globals.arg))
  end)
end

---@param name string
---@param settings perf.RunSettings
---@param thread? thread in which it will wait for its real settings
---@return perf.Context
local function new_context(name, settings, thread)
  local context = contexts.new(settings.source and name or script.find(name), settings)
  context.top_level = thread
  context.globals = globals.new(context)
  return context
end

---@param context perf.Context
---@param thread thread
local function resume(context, thread)
  local _ <close>, outer = modules_beside(context), running.context
  running.context = context
  local ok, paused_by = coroutine.resume(thread, context)
  running.context = outer
  if not ok then error(paused_by, 0) end
  if coroutine.status(thread) == "dead" or paused_by == context then return end
  coroutine.close(thread)
  context.error = failure.new(context.path .. ": attempt to yield from outside a coroutine")
end

---@param context perf.Context
---@return perf.Context
local function checked(context)
  if context.error then context:finish() end
  context:check()
  return context
end

---Runs the first part.
---@param name string a path, or the name of a shipped script
---@param settings? perf.RunSettings only `source`, `args` and `isolate` count
---@return perf.Context
function top_level.start(name, settings)
  local context = new_context(name, settings or {}, coroutine.create(execute))
  resume(context, context.top_level)
  return context.could_not_pause and context or checked(context)
end

---Runs the rest of `settings.started`, or else the whole.
---@param name string a path, or the name of a shipped script
---@param settings? perf.RunSettings
---@return perf.Context
function top_level.load(name, settings)
  settings = settings or {}
  local context = settings.started
  if context and context.could_not_pause then context:finish() end
  if not (context and context.top_level) then
    context = new_context(name, settings)
    local _ <close> = modules_beside(context)
    execute(context)
    return checked(context)
  end
  local thread = assert(context.top_level)
  context.top_level = nil
  context:configure(settings)
  table.move(settings.args or {}, 1, #(settings.args or {}), 1, context.globals.arg)
  if coroutine.status(thread) == "suspended" then resume(context, thread) end
  return checked(context)
end

return top_level
