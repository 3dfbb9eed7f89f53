-- The arguments of perf's handlers, as lists of values for the dispatch loop.
local core = require "perf.core"
local dict = require "perf.runtime.compat.dict"
local values = require "perf.runtime.values"

local forms = {}

local ANY_USE = { keys = {}, escapes = true }

---@param make fun(e: perf.Event): any something that may be kept
---@param session perf.Session
---@return perf.Value
local function made_from_event(make, session)
  local current_event = core.dispatch.current_event
  return values.result(function() return make(current_event(session) --[[@as perf.Event]]) end)
end

---@param usage perf.Usage
---@param session perf.Session
---@return perf.Value
local function param_dict(usage, session)
  return usage.escapes and made_from_event(dict.parameters, session) or dict.refilled(usage, session)
end

---That of `process_event`.
---@param usages? perf.Usage[]
---@param session perf.Session
---@return perf.Value[]
function forms.param_dict(usages, _, session)
  return { param_dict(usages and usages[1] or ANY_USE, session) }
end

---That of SYSTEM__EVENT.
---@param usages? perf.Usage[]
---@param event_type perf.EventType
---@param session perf.Session
---@return perf.Value[]
function forms.positional(usages, event_type, session)
  local name = core.compat.handler_name(session, event_type.index) or event_type.name:gsub(":", "__")
  local list = {
    { kind = "constant", value = name },
    values.event(usages and usages[2] or ANY_USE, event_type, core.events.view(session)),
    values.key("cpu", -1),
    { kind = "seconds" },
    { kind = "nanoseconds" },
    values.field("common_pid", event_type) or values.key("tid", -1),
    values.key "comm",
    event_type.has.callchain and made_from_event(dict.callchain, session) or { kind = "constant", value = {} },
  }
  for _, field in ipairs(event_type.fields) do list[#list + 1] = values.field(field.name, event_type) end
  if not usages then return list end

  -- perf passes its dictionary to a handler that declares one parameter more than it must.
  if #usages == #list + 1 then list[#usages] = param_dict(usages[#usages], session) end
  for position = 1, #list do
    if values.is_unused(usages[position]) then list[position] = values.NIL end
  end
  return list
end

return forms
