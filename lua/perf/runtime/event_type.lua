-- The kinds of event that a recording was made with.
local core = require "perf.core"
local strict = require "perf.runtime.strict"

---@class perf.Field
---@field name string
---@field type string as declared in C
---@field shape "integer"|"string"|"array"
---@field size integer
---@field signed boolean

---@class perf.EventType
---@field name string
---@field index integer in `session.events`
---@field tracepoint boolean
---@field attr table<string, any>
---@field ids integer[]
---@field unit? string
---@field scale number
---@field has table<string, boolean> what its samples carry
---@field fields table<integer|string, perf.Field> in order, and by name
---@field print_format? string
local EventType = {}

-- In the order of the bits of sample_type.
local PARTS = {
  "ip", "tid", "time", "addr", "values", "callchain", "id", "cpu", "period", "stream_id", "raw", "branches", "uregs",
  "user_stack", "weight", "data_src", "id", "transaction", "iregs", "phys_addr", "aux", "cgroup", "data_page_size",
  "code_page_size", "weight",
}

---"cpu-clock:ppp" and "cpu-clock/period=1/u" are "cpu-clock", and so is "cpu/cpu-clock/".
---@param name string
---@param is_tracepoint boolean
---@return string[]
local function spellings(name, is_tracepoint)
  local bare = name:match(is_tracepoint and "^[^:/]+:[^:/]+" or "^[^:/]+")
  return { name, bare or name, not is_tracepoint and name:match "^[^/]+/([%w_.-]+)[:,/]" or nil }
end

---@param pattern string|perf.EventType a name, a glob or "sample"
---@return boolean
function EventType:matches(pattern)
  if type(pattern) ~= "string" then return pattern == self end
  local probe_spec = pattern:find ":.*:" and require "perf.record.probes.spec"
  if probe_spec and probe_spec.is_probe(pattern) then return probe_spec.matches(pattern, self.name) end
  for _, name in ipairs(spellings(self.name, self.tracepoint)) do
    if name == pattern or core.system.glob_matches(pattern, name) then return true end
  end
  return pattern == "sample"
end

local metatable =
  strict.metatable("an event type", "name index tracepoint attr ids unit scale has fields print_format matches",
    EventType)
metatable.__tostring = function(self) return self.name end

local described = { __tostring = function(self) return require "perf.runtime.describe"(self) end }

local by_name = {
  __tostring = described.__tostring,
  __index = function(fields, name)
    for i = 1, #fields do
      if fields[i].name == name then return fields[i] end
    end
  end,
}

---@param description table from the engine
---@return perf.EventType
return function(description)
  description.has = {}
  for bit, part in ipairs(PARTS) do
    if description.attr.sample_type >> (bit - 1) & 1 == 1 then description.has[part] = true end
  end
  setmetatable(description.fields, by_name)
  for _, part in ipairs { description.attr, description.has, description.ids } do setmetatable(part, described) end
  return setmetatable(description, metatable)
end
