-- Samples with random choices of sample_type, written as perf_event_open(2) lays them out.
local abi = require "perf.format.abi"
local streams = require "streams"
local support = require "support"

local READ, BRANCH = abi.READ, abi.BRANCH

-- Collects a sample's bytes, and what expressions of `e` must then give.
local Sample = {}
Sample.__index = Sample

function Sample:put(format, ...)
  self[#self + 1] = string.pack(self.order .. format, ...)
end

function Sample:expect(expression, value)
  table.insert(self.checks, ("assert(%s == %q, %q)"):format(expression, value, expression))
  return value
end

function Sample:word(expression, format)
  self:put(format or "i8", self:expect(expression, math.random(1, 0x7fff)))
end

local function word(expression)
  return function(sample) sample:word(expression) end
end

-- Without ids, counts do not make a sample into one for each member of the group.
local function counts(sample, attr)
  local grouped = attr.read_format & READ.GROUP ~= 0
  if grouped then sample:put("i8", sample:expect("#e.values", 3)) else sample:word "e.values[1].value" end
  if attr.read_format & READ.TOTAL_TIME_ENABLED ~= 0 then sample:word "e.values.time_enabled" end
  if attr.read_format & READ.TOTAL_TIME_RUNNING ~= 0 then sample:word "e.values.time_running" end
  for i = 1, grouped and 3 or 1 do
    if grouped then sample:word(("e.values[%d].value"):format(i)) end
    if attr.read_format & READ.LOST ~= 0 then sample:word(("e.values[%d].lost"):format(i)) end
  end
end

local function branches(sample, attr)
  local function field(value, position, width)
    return value << (sample.order == ">" and 64 - position - width or position)
  end
  sample:put("i8", sample:expect("#e.branches", 2))
  if attr.branch_sample_type & BRANCH.HW_INDEX ~= 0 then sample:put("i8", 31) end
  for i = 1, 2 do
    local branch = ("e.branches[%d]."):format(i)
    sample:word(branch .. "from")
    sample:word(branch .. "to")
    sample:expect(branch .. "mispred", i == 1)
    sample:put("i8", field(i == 1 and 1 or 0, 0, 1) | field(sample:expect(branch .. "cycles", 300 + i), 4, 16))
  end
  for i = 1, attr.branch_sample_type & BRANCH.COUNTERS ~= 0 and 2 or 0 do
    sample:word(("e.branches[%d].counters"):format(i))
  end
end

-- A kernel thread has none.
local function registers(key)
  return function(sample)
    local has_some = math.random(3) > 1
    sample:put("i8", has_some and 2 or 0)
    for _, name in ipairs(has_some and { "BX", "SP" } or {}) do sample:word(("e.%s.%s"):format(key, name)) end
  end
end

local function user_stack(sample)
  if math.random(3) == 1 then return sample:put("i8", 0) end
  sample:put("s8i8", sample:expect("e.user_stack", "in a use") .. "not used", 8)
end

local function weights(sample)
  local keys = { { "e.weight", "I4" }, { "e.ins_lat", "I2" }, { "e.retire_lat", "I2" } }
  for i = 1, 3 do sample:word(table.unpack(keys[sample.order == ">" and 4 - i or i])) end
end

local PARTS = {
  { "IDENTIFIER", function(sample) sample:put("i8", sample:expect("e.id", 7)) end },
  { "IP", word "e.ip" },
  { "TID", function(sample) sample:put("i4i4", sample:expect("e.pid", 5), sample:expect("e.tid", 6)) end },
  { "TIME", word "e.time" },
  { "ADDR", word "e.addr" },
  { "ID", function(sample) sample:put("i8", sample:expect("e.id", 7)) end },
  { "STREAM_ID", word "e.stream_id" },
  { "CPU", function(sample) sample:word("e.cpu", "I4xxxx") end },
  { "PERIOD", word "e.period" },
  { "READ", counts },
  { "CALLCHAIN", function(sample) sample:put("i8i8i8", 2, -512, sample:expect("e.ips[1]", 4096)) end },
  { "RAW", function(sample) sample:put("s4", sample:expect("e.raw", "twelve bytes")) end },
  { "BRANCH_STACK", branches },
  { "REGS_USER", registers "uregs" },
  { "STACK_USER", user_stack },
  { "WEIGHT", word "e.weight" },
  { "WEIGHT_STRUCT", weights },
  { "DATA_SRC", word "e.data_src" },
  { "TRANSACTION", word "e.transaction" },
  { "REGS_INTR", registers "iregs" },
  { "PHYS_ADDR", word "e.phys_addr" },
  { "CGROUP", function(sample) sample:put("i8", 1) end },
  { "DATA_PAGE_SIZE", word "e.data_page_size" },
  { "CODE_PAGE_SIZE", word "e.code_page_size" },
  { "AUX", function(sample) sample:put("s8", sample:expect("e.aux", "aux data")) end },
}

-- Its path, and code that checks its one sample.
local function random_recording(order)
  local sample = setmetatable({ order = order, checks = {} }, Sample)
  local attr = {
    type = abi.TYPE.SOFTWARE, sample_period = 1, sample_type = math.random(0, (1 << #PARTS) - 1),
    read_format = math.random(0, 31) & ~READ.ID, branch_sample_type = math.random(0, (1 << 20) - 1),
    sample_regs_user = 0x82, sample_regs_intr = 0x82, precise_ip = math.random(0, 3),
  }
  attr.sample_type = attr.sample_type & ~(math.random(2) == 1 and abi.SAMPLE.WEIGHT or abi.SAMPLE.WEIGHT_STRUCT)
  sample:expect("e.type.attr.precise_ip", attr.precise_ip)
  for _, part in ipairs(PARTS) do
    if attr.sample_type & abi.SAMPLE[part[1]] ~= 0 then part[2](sample, attr) end
  end
  return streams.save(string.pack(order .. "i8i8", abi.MAGIC, 16),
    abi.record(order, "ATTR", 0, abi.pack_attr(order, attr) .. string.pack(order .. "i8", 7)),
    abi.record(order, "FEATURE", 0, string.pack(order .. "i8s4", abi.FEATURE.ARCH, "x86_64\0")),
    abi.record(order, "SAMPLE", abi.MISC.USER, table.concat(sample))), table.concat(sample.checks, " ")
end

describe("a sample", function()
  for order, name in pairs { ["<"] = "little", [">"] = "big" } do
    it(("has each part where the manual says, in a %s-endian recording"):format(name), function()
      math.randomseed(7)
      local code = {}
      for i = 1, 60 do
        code[i] = ("for e in perf.open(%q):samples() do %s io.write '.' end"):format(random_recording(order))
      end
      assert.equal(("."):rep(60), support.lua(table.concat(code, "\n")))
    end)
  end
end)
