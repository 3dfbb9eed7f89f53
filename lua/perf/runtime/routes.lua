-- Tells the engine's dispatch loop which handlers hear of an event type or a kind of record, and
-- the cheapest way to call each.
local core = require "perf.core"
local interests = require "perf.runtime.interests"
local usage_of = require "perf.runtime.usage"

---@class perf.Handler what the loop needs to call one
---@field call function
---@field values? string[] pass the values of these keys, in place of `e` and `f`
---@field e? table put those values in this table and the next, and pass the tables
---@field f? table
---@field wants_event? boolean
---@field wants_fields? boolean
---@field name? string pass perf's positional arguments, with this as the first
---@field callchain? function|table
---@field sample? function
---@field unused? integer a bit for each positional argument that nothing reads

local routes = {}

local BASIC_KEYS = {
  name = true, time = true, cpu = true, pid = true, tid = true, comm = true, period = true, misc = true,
}
local SWITCH_FLAGS = { ["f.out"] = true, ["f.preempted"] = true }
local COMMON_FIELDS = { common_pid = true, common_flags = true, common_preempt_count = true }

---@param handler function
---@return number
local function parameters(handler)
  local info = debug.getinfo(handler, "u")
  return info.isvararg and math.huge or info.nparams
end

---perf passes its sample dictionary to a handler that declares one parameter more than it must.
---@param handler function
---@param event_type perf.EventType
---@param session perf.Session
---@return perf.Handler
local function positional(handler, event_type, session)
  local CONTEXT, CALLCHAIN = 2, 8
  local usage, unused = usage_of(handler), 0
  for i = 1, 63 do
    if usage and (usage[i] == nil or usage[i] and not usage[i][1]) then unused = unused | 1 << i - 1 end
  end
  local function is_used(position) return unused >> position - 1 & 1 == 0 end

  local compat, last = require "perf.runtime.compat", CALLCHAIN + #event_type.fields + 1
  local callchain = event_type.has.callchain and is_used(CALLCHAIN) and compat.callchain or nil
  local sample = parameters(handler) == last and is_used(last) and compat.sample_dict or nil
  return {
    call = handler,
    name = core.compat.handler_name(session, event_type.index) or event_type.name:gsub(":", "__") .. "",
    callchain = callchain or {},
    sample = sample,
    unused = unused,
    wants_event = is_used(CONTEXT) or (callchain or sample) ~= nil,
  }
end

---Whether the engine can pass these values without making an `e` or an `f`.
---@param keys string[]
---@param source perf.EventType|string
---@return boolean
local function are_direct(keys, source)
  for _, key in ipairs(keys) do
    local field = type(source) ~= "string" and key:match "^f%.(.+)"
    local exists = field and (source.fields[field] or COMMON_FIELDS[field] and source.print_format)
    if not (BASIC_KEYS[key] or exists or source == "switch" and SWITCH_FLAGS[key]) then return false end
  end
  return true
end

---For a handler that lists the keys whose values it takes.
---@param handler function
---@param keys string[]
---@param source perf.EventType|string
---@return perf.Handler
local function listed(handler, keys, source)
  if are_direct(keys, source) then return { call = handler, values = keys } end
  local fields = {}
  for i, key in ipairs(keys) do fields[i] = key:match "^f%.(.+)" or false end
  local function values(e, f, i)
    local value
    if fields[i] then value = f and f[fields[i]] else value = e[keys[i]] end
    if i == #keys then return value end
    return value, values(e, f, i + 1)
  end
  return { call = function(e, f) return handler(values(e, f, 1)) end, wants_event = true, wants_fields = true }
end

---A handler that only reads keys gets two tables. Their cheap keys are filled in for each event, and the
---others of `e` are read from the event where it lies.
---@param handler function
---@param source perf.EventType|string
---@param session perf.Session
---@return perf.Handler?
local function refilled(handler, source, session)
  local usage = usage_of(handler)
  if not usage or usage[1] == false or usage[2] == false then return nil end
  local keys = {}
  for _, key in ipairs(usage[1] or {}) do keys[#keys + 1] = BASIC_KEYS[key] and key or nil end
  for _, key in ipairs(usage[2] or {}) do
    local field = type(source) ~= "string" and source.fields[key]
    if field and field.shape == "array" then return nil end -- too dear to make in case it is read
    keys[#keys + 1] = "f." .. key
  end
  if not are_direct(keys, source) then return nil end
  local e = setmetatable({}, { __index = core.events.current_index(session) })
  return { call = handler, values = keys, e = e, f = usage[2] and {} }
end

---@param listener perf.Listener
---@param source perf.EventType|string
---@param session perf.Session
---@return perf.Handler
local function handler_for(listener, source, session)
  local call = listener.call
  if listener.positional then return positional(call, source --[[@as perf.EventType]], session) end
  if listener.keys then return listed(call, listener.keys, source) end
  return refilled(call, source, session) or { call = call, wants_event = true, wants_fields = parameters(call) > 1 }
end

---Selects threads for a script, after another on the same session has stopped the session from doing so.
---@param handler function
---@param context perf.Context
---@return function
local function for_selected(handler, context)
  local e = setmetatable({}, { __index = core.events.current_index(context.session) })
  return function(...)
    if context.is_selected(e.pid, e.tid, e.comm) then return handler(...) end
  end
end

---@param contexts perf.Context[]
---@return fun(source: perf.EventType|string): perf.Handler[]
function routes.router(contexts)
  return function(source)
    local handlers = {}
    for _, context in ipairs(contexts) do
      for _, listener in ipairs(context.stopped and {} or context.listeners) do
        local what = listener.what
        if what == source or (type(source) ~= "string" and interests.is_pattern(what) and source:matches(what)) then
          local handler = handler_for(listener, source, context.session)
          local is_of_thread = source == "switch" or interests.is_pattern(what)
          if is_of_thread and context.is_selected and not context.selects_threads then
            handler.call = for_selected(handler.call, context)
          end
          -- Alone, a script's errors end the loop; in company they must not.
          if contexts[2] then handler.call = context:guard(handler.call) end
          handlers[#handlers + 1] = handler
        end
      end
    end
    return handlers
  end
end

return routes
