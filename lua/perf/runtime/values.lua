-- Descriptions of the values that the dispatch loop can pass to a handler, and the choice of the cheapest.
local values = {
  EVENT = { kind = "event" },
  FIELDS = { kind = "fields" },
  NIL = { kind = "constant" },
}

local BASIC_KEYS = {
  name = true, time = true, cpu = true, pid = true, tid = true, comm = true, period = true, misc = true,
}
-- Too dear to make each time that a handler reads them, as in `e.callchain[i]`.
local COMPOUND_KEYS = {
  callchain = true, callpath = true, ips = true, branches = true, values = true, iregs = true, uregs = true, map = true,
}
local SWITCH_FLAGS = { out = true, preempted = true }
local COMMON_FIELDS = { common_pid = true, common_flags = true, common_preempt_count = true }

---@param name string
---@param unknown? integer what stands for it where it was not recorded
---@return perf.Value? value nil if this key of `e` takes work to find
function values.key(name, unknown)
  return BASIC_KEYS[name] and { kind = "key", name = name, value = unknown } or nil
end

---@param name string
---@param source perf.EventType|string
---@return perf.Value? value nil if only an `f` can tell
function values.field(name, source)
  if type(source) == "string" then
    return source == "switch" and SWITCH_FLAGS[name] and { kind = "flag", name = name } or nil
  end
  local exists = source.fields[name] or COMMON_FIELDS[name] and source.print_format
  return exists and { kind = "field", name = name } or nil
end

---@param make function is called for each event
---@return perf.Value
function values.result(make)
  return { kind = "result", value = make }
end

---@param usage? perf.Usage
---@return boolean
function values.is_unused(usage)
  return not usage or not usage.escapes and next(usage.keys) == nil
end

---One table that stands for an object in every call of a handler that only reads its keys.
---@param usage perf.Usage
---@param cheap fun(key: string, usage: perf.Usage): perf.Value? the value of a key that is filled in for each event
---@param others any where any other key is looked up; or a function that works it out, at most once for each event
---@return perf.Value
function values.refilled(usage, cheap, others)
  local is_remembered, members = type(others) == "function", {}
  for key, of_key in pairs(usage.keys) do
    local value = cheap(key, of_key) or is_remembered and values.NIL
    if value then members[#members + 1] = setmetatable({ as = key }, { __index = value }) end
  end
  local function remember(self, key)
    local value = others(key)
    self[key] = value
    return value
  end
  local refilled = setmetatable({}, { __index = is_remembered and remember or others })
  return { kind = "table", value = refilled, members = members }
end

---@param usage perf.Usage
---@param source perf.EventType|string
---@return perf.Value? value nil if it takes an object
local function refilled_fields(usage, source)
  if usage.escapes then return nil end
  for name in pairs(usage.keys) do
    local field = type(source) ~= "string" and source.fields[name]
    local is_dear = field and field.shape == "array" -- to make, in case it is read
    if is_dear or not values.field(name, source) then return nil end
  end
  return values.refilled(usage, function(name) return values.field(name, source) end, {})
end

---@param usage? perf.Usage
---@param source perf.EventType|string
---@return perf.Value
function values.fields(usage, source)
  if not usage or values.is_unused(usage) then return values.NIL end
  return refilled_fields(usage, source) or values.FIELDS
end

---@param usage? perf.Usage
---@param source perf.EventType|string
---@param view perf.Event
---@return perf.Value
function values.event(usage, source, view)
  if not usage or values.is_unused(usage) then return values.NIL end
  if usage.escapes then return values.EVENT end
  local function cheap(key, of_key) return key == "fields" and values.fields(of_key, source) or values.key(key) end
  for key in pairs(usage.keys) do
    if COMPOUND_KEYS[key] then return values.refilled(usage, cheap, function(name) return view[name] end) end
  end
  return values.refilled(usage, cheap, view)
end

return values
