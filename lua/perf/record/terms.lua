-- The terms between the slashes of an event, and the flags that take the same values.
local abi = require "perf.format.abi"
local failure = require "perf.runtime.failure"
local system = require "perf.record.system"

local terms = {}

local MAX_STACK_COPY, MAX_FRAMES = 65528, 0xffff

---@alias perf.record.CallGraph "unwind"|"fp"|"dwarf"|"no"

terms.CALL_GRAPHS = { unwind = true, fp = true, dwarf = true, no = true }

local BRANCH_NAMES = {
  u = "USER", k = "KERNEL", any_ret = "ANY_RETURN", ind_jmp = "IND_JUMP", stack = "CALL_STACK",
  save_type = "TYPE_SAVE", priv = "PRIV_SAVE", counter = "COUNTERS",
}
local PRIVILEGES = abi.BRANCH.USER | abi.BRANCH.KERNEL | abi.BRANCH.HV

---The branch_sample_type for a list such as "any_call,u". nil if a word is not perf's.
---@param list string
---@return integer?
function terms.branches(list)
  local mask = 0
  for word in (list .. ","):gmatch "(.-)," do
    local bit = abi.BRANCH[BRANCH_NAMES[word] or word:upper()]
    if not bit then return nil end
    mask = mask | bit
  end
  return mask & ~PRIVILEGES == 0 and mask | abi.BRANCH.ANY or mask
end

---Rounded up to whole words. nil if a record has no room for so many bytes.
---@param bytes? integer
---@return integer?
function terms.stack_size(bytes)
  return bytes and bytes > 0 and bytes <= MAX_STACK_COPY and (bytes + 7) // 8 * 8 or nil
end

---@param frames? integer
---@return integer?
function terms.max_stack(frames)
  return frames and frames > 0 and frames <= MAX_FRAMES and frames or nil
end

local function number(text)
  return text == "" and 1 or math.tointeger(tonumber(text))
end

local function positive(text)
  return (number(text) or 0) > 0 and number(text) or nil
end

local function call_graph(text)
  return terms.CALL_GRAPHS[text] and text or nil
end

-- By term: the event's key, and what reads the value.
local GENERAL = {
  name = { "name", tostring },
  period = { "period", positive },
  freq = { "frequency", positive },
  config = { "config", number },
  config1 = { "config1", number },
  config2 = { "config2", number },
  branch_type = { "branches", terms.branches },
  ["call-graph"] = { "call_graph", call_graph },
  ["stack-size"] = { "stack_size", function(text) return terms.stack_size(number(text)) end },
  ["max-stack"] = { "max_stack", function(text) return terms.max_stack(number(text)) end },
  ["no-inherit"] = { "no_inherit", function(text) return text == "" or nil end },
}

local function set_bits(event, layout, value)
  local word, bits = layout:match "^(config[12]?):(.*)"
  if not word then failure.raise(("cannot record %s: terms in %s are not supported"):format(event.spec, layout)) end
  local places = system.ranges(bits) --[[@as integer[] ]]
  if value >> #places ~= 0 then
    failure.raise(("cannot record %s: %#x does not fit in %s"):format(event.spec, value, layout))
  end
  for i, bit in ipairs(places) do
    event[word] = (event[word] or 0) & ~(1 << bit) | (value >> i - 1 & 1) << bit
  end
end

---@param event perf.record.Event
---@param list string such as "period=100,call-graph=fp"
---@param pmu? perf.record.Pmu whose own terms and events may be among them
function terms.apply(event, list, pmu)
  for term in list:gmatch "[^,]+" do
    local key, text = term:match "^([^=]*)=?(.*)"
    local value = GENERAL[key] and GENERAL[key][2](text)
    local layout, alias = pmu and pmu:layout(key), pmu and pmu:event(key)
    if value then
      event[GENERAL[key][1]] = value
    elseif layout and number(text) then
      set_bits(event, layout, number(text))
    elseif alias then
      terms.apply(event, alias, pmu)
    else
      failure.raise(("cannot record %s: the term '%s' is not understood"):format(event.spec, term))
    end
  end
end

return terms
