-- A perf_event_attr as --header shows it: its members that are not zero.
local abi = require "perf.format.abi"

local LABELS = {
  sample_period = "{ sample_period, sample_freq }",
  wakeup_watermark = "{ wakeup_events, wakeup_watermark }",
  config1 = "{ bp_addr, config1 }",
  config2 = "{ bp_len, config2 }",
}

-- perf names bits from the lowest up, except that these stand in each other's places.
local PLACES = {
  IDENTIFIER = abi.SAMPLE.WEIGHT, REGS_INTR = abi.SAMPLE.DATA_SRC, DATA_SRC = abi.SAMPLE.IDENTIFIER,
  WEIGHT = abi.SAMPLE.TRANSACTION, TRANSACTION = abi.SAMPLE.REGS_INTR,
}

local function hex(value)
  return ("%#x"):format(value)
end

local function bit_names(masks)
  return function(value)
    local set = {}
    for name, mask in pairs(masks) do set[#set + 1] = value & mask ~= 0 and name or nil end
    table.sort(set, function(a, b) return (PLACES[a] or masks[a]) < (PLACES[b] or masks[b]) end)
    return table.concat(set, "|")
  end
end

local WORDING = {
  config = hex, config1 = hex, config2 = hex, sample_regs_user = hex, sample_regs_intr = hex,
  sample_type = bit_names(abi.SAMPLE), read_format = bit_names(abi.READ), branch_sample_type = bit_names(abi.BRANCH),
}

---@param order string
---@param attr string as recorded
---@return string # ", name = value" for each member
return function(order, attr)
  local parts = {}
  abi.visit_attr(order, attr, function(name, value)
    if value == 0 then return end
    parts[#parts + 1] = (", %s = %s"):format(LABELS[name] or name, (WORDING[name] or tostring)(value))
  end)
  return table.concat(parts)
end
