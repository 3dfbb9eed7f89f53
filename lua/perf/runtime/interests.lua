-- Which events a script has handlers for, and whether a recording disappoints it.
local core = require "perf.core"

local interests = {}

local MOMENTS = { begin = true, ["end"] = true, report = true }
local PERF_HANDLERS = {
  trace_begin = true, trace_end = true, trace_unhandled = true, process_event = true, context_switch = true,
  throttle = true, unthrottle = true,
}
local MOST_NAMES_SHOWN = 8
local MOST_SLIPS = 3 -- of the finger, in one name

---Whether the first argument of a `perf.on` stands for samples, and not for a moment or a kind of record.
---@param what string|perf.EventType
---@return boolean
function interests.is_pattern(what)
  return what == "sample" or not (MOMENTS[what] or core.dispatch.record_kinds[what])
end

---The names of the global functions that have the form of perf's handlers, in order.
---@param context perf.Context
---@return string[]
function interests.perf_handlers(context)
  local names = {}
  for name, value in pairs(context.globals) do
    if type(value) == "function" and (PERF_HANDLERS[name] or tostring(name):find "%w__%w") then
      names[#names + 1] = name
    end
  end
  table.sort(names)
  return names
end

---@param handler_name string
---@return string? tracepoint SYSTEM:EVENT for SYSTEM__EVENT
local function tracepoint_of(handler_name)
  local system, event = handler_name:match "^(.-)__(.+)$"
  return system and system ~= "stat" and system .. ":" .. event or nil
end

---The events that a script declares, or else those that its handlers name.
---@param context perf.Context whose top level has run
---@return string[]
function interests.wanted_events(context)
  if context.declaration.events then return context.declaration.events --[=[@as string[]]=] end
  local events, seen = {}, { sample = true }
  local function add(event)
    if event and not seen[event] then events[#events + 1], seen[event] = event, true end
  end
  for _, listener in ipairs(context.listeners) do
    if type(listener.what) == "string" and interests.is_pattern(listener.what) then add(listener.what) end
  end
  for _, name in ipairs(interests.perf_handlers(context)) do add(tracepoint_of(name)) end
  return events
end

---What the script asks for by name and the recording lacks, and the event types that nothing handles.
---@param context perf.Context
---@param session perf.Session
---@return string[] unmatched
---@return perf.EventType[] unhandled
local function mismatches(context, session)
  local unmatched, unhandled, is_handled = {}, {}, {}
  local function ask(name, matches)
    local found = false
    for _, event_type in ipairs(session.events) do
      if matches(event_type) then found, is_handled[event_type] = true, true end
    end
    if not found then unmatched[#unmatched + 1] = name end
  end
  for _, listener in ipairs(context.listeners) do
    local what = listener.what
    if interests.is_pattern(what) then ask(tostring(what), function(event_type) return event_type:matches(what) end) end
  end
  for _, name in ipairs(interests.perf_handlers(context)) do
    if tracepoint_of(name) then
      ask(name, function(event_type) return core.compat.handler_name(session, event_type.index) == name end)
    end
  end
  for _, event_type in ipairs(session.events) do
    if not is_handled[event_type] then unhandled[#unhandled + 1] = event_type end
  end
  return unmatched, unhandled
end

---@param context perf.Context
---@param names string[] none of which the recording has
---@param session perf.Session
local function warn_of_all(context, names, session)
  local recorded = {}
  for i = 1, math.min(#session.events, MOST_NAMES_SHOWN) do recorded[i] = session.events[i].name end
  if #session.events > MOST_NAMES_SHOWN then table.insert(recorded, "more") end
  context:warn(("no event matches %s; the recording has %s"):format(
    table.concat(names, " or "), table.concat(recorded, ", ")))
end

---A handler for an event that was not recorded is usual. It looks like a slip where a similar event has no handler.
---@param context perf.Context
---@param name string
---@param unhandled perf.EventType[]
local function warn_of_slip(context, name, unhandled)
  local tracepoint = not name:find ":" and tracepoint_of(name)
  for _, event_type in ipairs(unhandled) do
    if core.spelling.distance(tracepoint or name, event_type.name) <= MOST_SLIPS then
      local meant = tracepoint and event_type.name:gsub(":", "__") or event_type.name
      return context:warn(("no event matches %s (did you mean %s?)"):format(name, meant))
    end
  end
end

---@param context perf.Context
---@return boolean
local function listens_to_records(context)
  for _, listener in ipairs(context.listeners) do
    if not (listener.is_ours or MOMENTS[listener.what] or interests.is_pattern(listener.what)) then return true end
  end
  return false
end

---Warns of a script that will hear nothing of what it asks for, and of a handler that seems to be misspelt.
---@param context perf.Context that has begun
---@param session perf.Session
function interests.warn_if_unmet(context, session)
  local declared = context.declaration.events --[[@as string[]?]]
  if declared then
    if declared[1] and context.declaration.applies == nil and not context:applies(session) then
      warn_of_all(context, declared, session)
    end
    return
  end
  local unmatched, unhandled = mismatches(context, session)
  if unmatched[1] and #unhandled == #session.events and not listens_to_records(context) then
    return warn_of_all(context, unmatched, session)
  end
  for _, name in ipairs(unmatched) do warn_of_slip(context, name, unhandled) end
end

return interests
