-- Tells the engine's dispatch loop which handlers hear of an event type or a kind of record, and with which values.
local core = require "perf.core"
local interests = require "perf.runtime.interests"
local registers = require "perf.runtime.registers"
local usage_of = require "perf.runtime.usage"
local values = require "perf.runtime.values"

local routes = {}

---For a handler that lists the keys whose values it takes.
---@param keys string[]
---@param source perf.EventType|string
---@param view perf.Event
---@return perf.Value[]
local function listed(keys, source, view)
  local list = {}
  for i, key in ipairs(keys) do
    local field = key:match "^f%.(.+)"
    if field then
      list[i] = values.field(field, source) or values.result(function() return (view.fields or {})[field] end)
    else
      list[i] = values.key(key) or values.result(function() return view[key] end)
    end
  end
  return list
end

---@param listener perf.Listener
---@param source perf.EventType|string
---@param context perf.Context
---@return perf.Value[]
local function values_for(listener, source, context)
  local session = assert(context.session)
  local view = core.events.view(session)
  if listener.keys then return listed(listener.keys, source, view) end
  local usages = usage_of(listener.call --[[@as function]], context.chunk)
  if listener.form then return require("perf.runtime.compat.forms")[listener.form](usages, source, session) end
  if not usages then return { values.EVENT, values.FIELDS } end
  return { values.event(usages[1], source, view), values.fields(usages[2], source) }
end

---Selects threads for a script, after another on the same session has stopped the session from doing so.
---@param handler function
---@param context perf.Context
---@return function
local function for_selected(handler, context)
  local e = core.events.view(context.session)
  return function(...)
    if context.is_selected(e.pid, e.tid, e.comm) then return handler(...) end
  end
end

---@param listener perf.Listener
---@param source perf.EventType|string
---@param context perf.Context
---@return perf.Handler
local function handler_for(listener, source, context)
  local given, list = listener.call, values_for(listener, source, context)
  local call = type(given) == "table" and given.add or given --[[@as function]]
  if call ~= given then table.insert(list, 1, { kind = "constant", value = given }) end -- an aggregate's `self`
  while list[#list] == values.NIL do list[#list] = nil end -- Lua fills these in by itself, and faster
  local is_of_thread = source == "switch" or interests.is_pattern(listener.what)
  if is_of_thread and context.is_selected and not context.selects_threads then call = for_selected(call, context) end
  -- Alone, a script's errors end the loop; in company they must not.
  if context.peers[2] then call = context:guard(call) end
  return { call = call, values = list }
end

---@param contexts perf.Context[]
---@return fun(source: perf.EventType|string): perf.Handler[]
function routes.router(contexts)
  return function(source)
    local handlers = {}
    for _, context in ipairs(contexts) do
      local first = #handlers + 1
      for _, listener in ipairs(context.stopped and {} or context.listeners) do
        local what = listener.what
        if what == source or (type(source) ~= "string" and interests.is_pattern(what) and source:matches(what)) then
          handlers[#handlers + 1] = handler_for(listener, source, context)
        end
      end
      local checks = handlers[first] and registers.checks(source, context) or {}
      table.move(checks, 1, #checks, #handlers + 1, handlers)
    end
    return handlers
  end
end

return routes
