-- The places of USDT probes. Their notes give each argument as the assembler had it: "-4@%edi 8@-24(%rbp)".
local core = require "perf.core"
local fields = require "perf.record.probes.fields"
local machines = require "perf.record.probes.machines"

local usdt = {}

---The kernel's name for a register, or for the one that it is the low part of.
---@param machine perf.record.Machine
---@param name string
---@return string?
local function register(machine, name)
  local whole
  if machine.number == machines.ARM64 then
    whole = name:gsub("^w", "x")
  else
    whole = name:match "^%%(r%d+)[bwd]?$" or name:match "^%%[re]?([abcd]x)$" or name:match "^%%[re]?([sdb][ip])l?$"
      or name:find "^%%[abcd]l$" and name:sub(2, 2) .. "x"
  end
  for _, known in pairs(machine.registers) do
    if known:sub(2) == whole then return known end
  end
end

---"counter+8(%rip)". The kernel adds the number after "@+" to where the file's start would be, going by the probe.
---@param elf perf.Elf
---@param note perf.Usdt
---@param expression string
---@return string?
local function variable(elf, note, expression)
  local before, name, after = expression:match "^(%d*)%+?([%a_][%w_.]*)([%d+-]*)$"
  local address = name and elf:variable(name)
  local offset = address and tonumber(before ~= "" and before or 0) + (tonumber(after) or 0)
  return address and ("@+%d"):format(address + offset - note.address + note.offset)
end

---@param elf perf.Elf
---@param machine perf.record.Machine
---@param note perf.Usdt
---@param operand string
---@return string? fetch nil for what the kernel cannot express, such as a sum of two registers
local function fetch_of(elf, machine, note, operand)
  local constant = math.tointeger(tonumber(operand:match(machine.number == machines.ARM64 and ".*" or "^%$(.*)") or ""))
  if constant then return ("\\%d"):format(constant) end
  local offset, base = operand:match "^(.*)%((.*)%)$"
  if not base then base, offset = operand:match "^%[(%w+),? *#?(.*)%]$" end
  if not base then return register(machine, operand) or variable(elf, note, operand) end
  if base == "%rip" then return variable(elf, note, offset) end
  local distance, from = math.tointeger(tonumber(offset ~= "" and offset or 0)), register(machine, base)
  return distance and from and ("%+d(%s)"):format(distance, from)
end

---@param elf perf.Elf
---@param note perf.Usdt
---@return perf.record.Operands
local function operands_of(elf, note)
  local machine = machines.of(elf)
  local operands = { numbered = {}, count = 0, named = {}, word_size = machine.word_size }
  for argument in note.arguments:gsub(", ", ","):gmatch "%S+" do
    local sign, size, operand = argument:match "^(%-?)(%d+)@(.+)$"
    local type = size and fields.type_of(sign == "-" and "signed" or "unsigned", tonumber(size, 10))
    local fetch = type and fetch_of(elf, machine, note, operand)
    operands.count = operands.count + 1
    operands.numbered[operands.count] = fetch and { fetch = fetch, type = type } or nil
  end
  return operands
end

---@param operands perf.record.Operands
---@return string?
local function caveat_of(operands)
  local missing = {}
  for i = 1, operands.count do
    if not operands.numbered[i] then missing[#missing + 1] = "arg" .. i - 1 end
  end
  return missing[1] and ("the kernel cannot read %s at every use of this marker"):format(table.concat(missing, ", "))
end

---@param elf perf.Elf
---@param wanted perf.record.ProbeSpec
---@return perf.record.Site[]
function usdt.sites(elf, wanted)
  local sites = {}
  for _, note in ipairs(elf:usdts()) do
    local name = note.provider .. ":" .. note.name
    if note.offset and core.system.glob_matches(wanted.name, name) then
      local operands = operands_of(elf, note)
      sites[#sites + 1] = {
        name = name, offset = note.offset, semaphore = note.semaphore, fields = fields.of(operands, wanted.list),
        caveat = caveat_of(operands),
      }
    end
  end
  return sites
end

---@param elf perf.Elf
---@return string[]
function usdt.names(elf)
  local names = {}
  for i, note in ipairs(elf:usdts()) do names[i] = note.provider .. ":" .. note.name end
  return names
end

return usdt
